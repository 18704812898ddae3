#include "feedline/codecs/image/resize.h"

#include <algorithm>
#include <type_traits>

#include "feedline/codecs/image/lines.h"
#include "feedline/codecs/image/scratch.h"

namespace feedline {
namespace {

template <class T>
using TapsFor = std::conditional_t<std::is_same_v<T, uint8_t>, FixedTaps, const Taps&>;

template <class T>
Lines<T> rows_of(const Pixels& pixels, int64_t first = 0) {
  return {pixels.row<T>(first), pixels.stride / static_cast<int64_t>(sizeof(T))};
}

template <class T>
void resize_down(const Taps& taps, const Pixels& from, const Pixels& to) {
  blend_lines(TapsFor<T>(taps), rows_of<T>(from), rows_of<T>(to), to.size.width * to.channels);
}

// Strips of rows are turned on their side, so that each pixel's samples form a line and the same
// kernel serves both directions and any number of channels. A strip stays in the cache.
template <class T>
void resize_across(const Taps& taps, const Pixels& from, const Pixels& to) {
  const TapsFor<T> weights(taps);
  const int64_t height = from.size.height;
  const int64_t strip = std::min(height, kVectorSamples);
  const int64_t line = strip * from.channels;
  const Array turned = scratch_array(from.dtype, {from.size.width + to.size.width, line});
  T* const before = turned.data<T>();
  T* const after = before + from.size.width * line;
  for (int64_t next = 0; next < height; next += strip) {
    const int64_t y = std::min(next, height - strip);
    transpose_lines<T>(rows_of<T>(from, y), {before, strip}, strip,
                       from.size.width * from.channels);
    blend_lines(weights, Lines<T>{before, line}, Lines<T>{after, line}, line);
    transpose_lines<T>({after, strip}, rows_of<T>(to, y), to.size.width * to.channels, strip);
  }
}

// `kBytes` is the size of a pixel, so that its copy is inlined; or 0 for any size.
template <size_t kBytes>
void pick(const Taps& down, const Taps& across, const Pixels& from, const Pixels& to) {
  const size_t bytes = kBytes != 0 ? kBytes : from.pixel_bytes();
  for (int64_t y = 0; y < down.length(); ++y) {
    const char* const source = from.row(down.first[y]);
    char* pixel = to.row(y);
    for (const int64_t x : across.first) {
      std::memcpy(pixel, source + x * bytes, bytes);
      pixel += bytes;
    }
  }
}

}  // namespace

Resizer::Resizer(Size from, Size to, const Rect& window, Interpolation interpolation, bool mirror,
                 bool flip)
    : down_(from.height, to.height, window.top, window.height, interpolation),
      across_(from.width, to.width, window.left, window.width, interpolation),
      picks_pixels_(interpolation == Interpolation::kNearest || from == to),
      // Samples are rounded between the passes, so their order shows. This is Pillow's rule.
      down_first_(from.height - to.height > std::max<int64_t>(2 * (from.width - to.width), 0)) {
  if (mirror) across_.reverse();
  if (flip) down_.reverse();
}

void Resizer::run(const Pixels& from, const Pixels& to) const {
  if (picks_pixels_) {
    with_pixel_bytes(from, [&]<size_t kBytes>() { pick<kBytes>(down_, across_, from, to); });
  } else if (from.dtype == DType::kUint8) {
    interpolate<uint8_t>(from, to);
  } else if (from.dtype == DType::kUint16) {
    interpolate<uint16_t>(from, to);
  } else if (from.dtype == DType::kFloat32) {
    interpolate<float>(from, to);
  } else {
    refuse_to_interpolate(from.dtype);
  }
}

template <class T>
void Resizer::interpolate(const Pixels& from, const Pixels& to) const {
  const Size half =
      down_first_ ? Size{to.size.height, from.size.width} : Size{from.size.height, to.size.width};
  const Pixels between =
      Pixels::all_of(scratch_array(from.dtype, {half.height, half.width, from.channels}));
  if (down_first_) {
    resize_down<T>(down_, from, between);
    resize_across<T>(across_, between, to);
  } else {
    resize_across<T>(across_, from, between);
    resize_down<T>(down_, between, to);
  }
}

}  // namespace feedline
