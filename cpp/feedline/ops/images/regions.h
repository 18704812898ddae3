// How torchvision's crops and erasing pick their rectangles.
#pragma once

#include <algorithm>
#include <cmath>

#include "feedline/base/random.h"
#include "feedline/codecs/image/pixels.h"

namespace feedline {

// A rectangle of a random area and aspect ratio is drawn this often, before it is given up.
inline constexpr int kRegionTries = 10;

// As Python's `round`: ties go to the even neighbour. Capped far above the side of any image.
inline int64_t round_to_even(double x) { return std::llrint(std::min(x, 0x1p60)); }

// `region` must fit in `image`.
inline Rect place_at_random(Size region, Size image, Random& random) {
  const auto top = static_cast<int64_t>(random.below(image.height - region.height + 1));
  const auto left = static_cast<int64_t>(random.below(image.width - region.width + 1));
  return {top, left, region.height, region.width};
}

}  // namespace feedline
