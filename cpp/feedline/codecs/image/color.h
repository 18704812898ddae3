// Changes of brightness, contrast, saturation and hue, in torchvision's tensor arithmetic.
#pragma once

#include <span>

#include "feedline/codecs/image/pixels.h"

namespace feedline {

struct ColorChange {
  enum Kind : uint8_t { kBrightness, kContrast, kSaturation, kHue };

  Kind kind;
  double amount;  // a factor; for the hue, a shift in turns
};

// Applies `changes`, at most one of each kind, in turn. Both images are contiguous, and uint8 or
// float32 from 0 to 1. They are gray or RGB; an alpha channel after those is left as it is.
void change_colors(const Pixels& from, std::span<const ColorChange> changes, const Pixels& to);

}  // namespace feedline
