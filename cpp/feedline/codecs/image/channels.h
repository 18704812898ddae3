// Converts between gray, gray with alpha, RGB and RGBA, as Pillow's `convert` does.
#pragma once

#include <optional>

#include "feedline/codecs/image/pixels.h"

namespace feedline {

// What a decoder is asked for.
struct PixelFormat {
  bool accepts(DType stored_dtype, int64_t stored_channels) const {
    return dtype.value_or(stored_dtype) == stored_dtype &&
           (channels == 0 || channels == stored_channels);
  }

  int64_t channels = 0;  // 1 to 4, or 0 for as stored: palette indices and CMYK stay what they are
  // uint8, uint16 or float32. None is for labels, which keep their values whatever their depth.
  std::optional<DType> dtype = {};
  // Follows TensorFlow where it differs from Pillow: 0 channels give the colours of a palette or of
  // CMYK, and gray is libpng's, or the luma that a JPEG stores.
  bool as_tensorflow = false;
};

// Pillow's gray: the weights of ITU-R 601 in 16 bits.
constexpr uint32_t luma(uint32_t red, uint32_t green, uint32_t blue) {
  return (red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16;
}

// Both have the same size and 1 to 4 channels, and unless they are alike, uint8 or uint16 samples.
// Alpha is dropped, or added as opaque. 16 bits become their high byte, and 8 bits are stretched
// over the range of 16.
void convert_pixels(const Pixels& from, const Pixels& to);

// `from` in `format`, in an array from `allocate`.
Array convert_pixels(const Pixels& from, const PixelFormat& format, const Allocate& allocate);

}  // namespace feedline
