// What can be learnt from a PNG's chunks, without decoding it.
#pragma once

#include <string_view>

#include "feedline/codecs/image/orientation.h"

namespace feedline {

// From the EXIF chunk, or from EXIF or XMP data in a chunk of text.
Orientation png_orientation(std::string_view file);

}  // namespace feedline
