// The op that changes an image's colours at random.
#pragma once

#include "feedline/codecs/image/color.h"
#include "feedline/ops/images/geometry_ops.h"

namespace feedline {

struct ColorRange {
  ColorChange::Kind kind;
  Interval amounts;
};

// Draws an amount from each range, and applies the changes in a random order. No kind comes twice.
OpPtr make_color_jitter(std::vector<ColorRange> ranges);

}  // namespace feedline
