// What can be learnt from a JPEG's markers, without decoding it.
#pragma once

#include <string_view>

#include "feedline/codecs/image/orientation.h"
#include "feedline/memory/buffer.h"

namespace feedline {

Orientation jpeg_orientation(std::string_view file);

// For a file that is cut short in or after its first scan, a copy that ends properly: it has an end
// marker, and no half of a table. Null for any other file.
Buffer mend_cut_jpeg(std::string_view file);

}  // namespace feedline
