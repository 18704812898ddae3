// The eight ways in which a camera may have stored a photograph.
#pragma once

#include <string_view>

#include "feedline/codecs/image/pixels.h"

namespace feedline {

// What turns the stored image upright: the steps below, in their order.
struct Orientation {
  // From EXIF data, or else from an XMP packet. Data that is damaged or silent means upright.
  static Orientation of(std::string_view exif, std::string_view xmp);

  bool is_upright() const { return !transpose && !mirror && !flip; }
  Size upright_size(Size stored) const {
    return transpose ? Size{stored.width, stored.height} : stored;
  }
  // The rectangle of the stored image that becomes `rect` of the upright one.
  Rect stored_rect(Rect rect, Size upright) const;

  bool transpose = false;  // rows become columns
  bool mirror = false;     // left to right
  bool flip = false;       // top to bottom
};

// The upright image, in an array from `allocate`.
Array turn_upright(const Pixels& stored, Orientation orientation, const Allocate& allocate);

}  // namespace feedline
