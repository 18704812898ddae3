// Frames that are decoded one by one, as they are needed.
#pragma once

#include <functional>

#include "feedline/codecs/image/pixels.h"

namespace feedline {

// Of the frames that a clip is rendered to, so after the crop and resize that follow it.
inline constexpr int64_t kMostClipBytes = int64_t{1} << 32;

struct Clip {
  static DType dtype() { return DType::kUint8; }
  Shape shape() const { return {count, size.height, size.width, 3}; }

  int64_t count;
  Size size;
  // That part of the next frame. Call it `count` times at most.
  std::function<Pixels(const Rect&)> read_next;
};

}  // namespace feedline
