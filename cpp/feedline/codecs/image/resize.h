// Resizes images, giving Pillow's pixels.
#pragma once

#include "feedline/codecs/image/pixels.h"
#include "feedline/codecs/image/taps.h"

namespace feedline {

// Makes one window of a resized image, optionally flipped, from the source pixels under it alone.
class Resizer {
 public:
  // `window` lies inside `to`, and nothing is empty. `mirror` is left to right, `flip` top to
  // bottom.
  Resizer(Size from, Size to, const Rect& window, Interpolation interpolation, bool mirror,
          bool flip);

  // The part of the source that the window depends on.
  Rect source() const {
    return {down_.source_begin, across_.source_begin, down_.source_length, across_.source_length};
  }

  // `from` is that part, and `to` has the window's size. Nearest takes any dtype; the other
  // interpolations take uint8, uint16 and float32.
  void run(const Pixels& from, const Pixels& to) const;

 private:
  template <class T>
  void interpolate(const Pixels& from, const Pixels& to) const;

  Taps down_;
  Taps across_;
  bool picks_pixels_;  // no sample is blended with another
  bool down_first_;
};

}  // namespace feedline
