// PNG files of every colour type and depth, through libpng.
#pragma once

#include <string_view>

#include "feedline/codecs/image/channels.h"

namespace feedline {

inline bool is_png(std::string_view file) { return file.starts_with("\x89PNG\r\n\x1a\n"); }

// [height, width, channels]. Gamma and colour profiles are ignored, as in Pillow.
Array decode_png(std::string_view file, const PixelFormat& format, const Allocate& allocate);

}  // namespace feedline
