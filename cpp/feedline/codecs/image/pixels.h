// Sizes, rectangles and views of images.
#pragma once

#include <cstring>
#include <functional>

#include "feedline/value/array.h"

namespace feedline {

struct Size {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const Size&) const = default;
};

inline std::string to_string(Size size) { return concat(size.height, " x ", size.width); }

struct Rect {
  static Rect all_of(Size size) { return {0, 0, size.height, size.width}; }

  Size size() const { return {height, width}; }
  int64_t bottom() const { return top + height; }
  int64_t right() const { return left + width; }
  // Where `part`, given from this rectangle's corner, lies in this rectangle's own coordinates.
  Rect place(const Rect& part) const {
    return {top + part.top, left + part.left, part.height, part.width};
  }
  bool operator==(const Rect&) const = default;

  int64_t top = 0;
  int64_t left = 0;
  int64_t height = 0;
  int64_t width = 0;
};

// Pillow's limit, past which it takes a file for a decompression bomb.
inline constexpr int64_t kMaxPixels = 178'956'970;

inline void check_pixel_limit(Size size) {
  if (size.width > 0 && size.height > kMaxPixels / size.width) {
    reject("an image of ", size, " pixels is over the limit of ", kMaxPixels, " pixels");
  }
}

// A rectangle of one image's pixels, channels interleaved. It keeps them alive.
struct Pixels {
  // `image` is [height, width, channels].
  static Pixels all_of(const Array& image) {
    const Shape& shape = image.shape();
    const int64_t stride = shape[1] * shape[2] * item_size(image.dtype());
    return {image.owner(), image.data(), stride, {shape[0], shape[1]}, shape[2], image.dtype()};
  }

  int64_t pixel_bytes() const { return channels * item_size(dtype); }
  Shape shape() const { return {size.height, size.width, channels}; }

  template <class T = char>
  T* row(int64_t y) const {
    return reinterpret_cast<T*>(data + y * stride);
  }

  Pixels part(const Rect& rect) const {
    return {owner, row(rect.top) + rect.left * pixel_bytes(), stride, rect.size(), channels, dtype};
  }

  Buffer owner;
  char* data;
  int64_t stride;  // bytes from one row to the next
  Size size;
  int64_t channels;
  DType dtype;
};

inline void copy_pixels(const Pixels& from, const Pixels& to) {
  const int64_t row_bytes = from.size.width * from.pixel_bytes();
  for (int64_t y = 0; y < from.size.height; ++y) std::memcpy(to.row(y), from.row(y), row_bytes);
}

// Of 1 to 4 channels, those that are gray or RGB. Another one after them is alpha.
constexpr int color_channels(int64_t channels) { return channels >= 3 ? 3 : 1; }

// Calls `visit<kChannels>()` for 1 to 4 channels, so that loops over them unroll.
template <class Visit>
void with_channels(int64_t channels, Visit visit) {
  if (channels == 1) return visit.template operator()<1>();
  if (channels == 2) return visit.template operator()<2>();
  if (channels == 3) return visit.template operator()<3>();
  visit.template operator()<4>();
}

// Calls `visit<kBytes>()` with the size of a pixel, so that its copy is inlined; or with 0 if it
// has more than 4 bytes.
template <class Visit>
void with_pixel_bytes(const Pixels& pixels, Visit visit) {
  if (pixels.pixel_bytes() > 4) return visit.template operator()<0>();
  with_channels(pixels.pixel_bytes(), visit);
}

[[noreturn]] inline void refuse_to_interpolate(DType dtype) {
  reject("cannot interpolate ", dtype, " pixels: cast them to uint8, uint16 or float32, ",
         "or use interpolation='nearest'");
}

// Gives the uninitialised array that a result is written to.
using Allocate = std::function<Array(DType, const Shape&)>;

}  // namespace feedline
