#include "feedline/codecs/image/channels.h"

#include <limits>

namespace feedline {
namespace {

template <class To, class From>
To to_depth(From sample) {
  if constexpr (sizeof(To) < sizeof(From)) return sample >> 8;
  if constexpr (sizeof(To) > sizeof(From)) return sample * 257;
  return sample;
}

constexpr bool has_color(int64_t channels) { return channels >= 3; }
constexpr bool has_alpha(int64_t channels) { return channels % 2 == 0; }

template <class From, class To>
void convert_row(const From* from, int64_t from_channels, To* to, int64_t to_channels,
                 int64_t width) {
  const int64_t step = has_color(from_channels) ? 1 : 0;
  for (int64_t x = 0; x < width; ++x, from += from_channels, to += to_channels) {
    const To red = to_depth<To>(from[0]);
    const To green = to_depth<To>(from[step]);
    const To blue = to_depth<To>(from[2 * step]);
    if (has_color(to_channels)) {
      to[0] = red;
      to[1] = green;
      to[2] = blue;
    } else {
      to[0] = luma(red, green, blue);
    }
    if (has_alpha(to_channels)) {
      to[to_channels - 1] = has_alpha(from_channels) ? to_depth<To>(from[from_channels - 1])
                                                     : std::numeric_limits<To>::max();
    }
  }
}

template <class From, class To>
void convert_rows(const Pixels& from, const Pixels& to) {
  for (int64_t y = 0; y < from.size.height; ++y) {
    convert_row(from.row<From>(y), from.channels, to.row<To>(y), to.channels, from.size.width);
  }
}

}  // namespace

void convert_pixels(const Pixels& from, const Pixels& to) {
  const bool narrow = to.dtype == DType::kUint8;
  if (from.dtype == to.dtype && from.channels == to.channels) {
    copy_pixels(from, to);
  } else if (from.dtype == DType::kUint8) {
    (narrow ? convert_rows<uint8_t, uint8_t> : convert_rows<uint8_t, uint16_t>)(from, to);
  } else {
    (narrow ? convert_rows<uint16_t, uint8_t> : convert_rows<uint16_t, uint16_t>)(from, to);
  }
}

Array convert_pixels(const Pixels& from, const PixelFormat& format, const Allocate& allocate) {
  const int64_t channels = format.channels == 0 ? from.channels : format.channels;
  Array result =
      allocate(format.dtype.value_or(from.dtype), {from.size.height, from.size.width, channels});
  convert_pixels(from, Pixels::all_of(result));
  return result;
}

}  // namespace feedline
