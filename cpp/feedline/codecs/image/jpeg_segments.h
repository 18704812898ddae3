// What can be learnt from a JPEG's markers, without decoding it.
#pragma once

#include <string_view>

#include "feedline/memory/buffer.h"

namespace feedline {

// The file's EXIF data, from its TIFF header on; empty if it has none.
std::string_view jpeg_exif(std::string_view file);

// For a file that is cut short in or after its first scan, a copy that ends properly: it has an end
// marker, and no half of a table. Null for any other file.
Buffer mend_cut_jpeg(std::string_view file);

}  // namespace feedline
