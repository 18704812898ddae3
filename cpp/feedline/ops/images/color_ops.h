// Ops that change an image's colours and leave its pixels in their places.
#pragma once

#include <vector>

#include "feedline/codecs/image/color.h"
#include "feedline/ops/draws.h"
#include "feedline/ops/op.h"

namespace feedline {

struct ColorRange {
  ColorChange::Kind kind;
  Interval amounts;
};

// Draws an amount from each range, and applies the changes in a random order. No kind comes twice.
OpPtr make_color_jitter(std::vector<ColorRange> ranges);

// `sigma` is positive.
OpPtr make_gaussian_blur(Interval sigma);
OpPtr make_grayscale();
// `threshold` is a level from 0 to 255. For float32 pixels, one up to 1 is on their own scale.
OpPtr make_solarize(double threshold);

template <class Offer>
void list_color_ops(const Offer& offer) {
  offer("color_jitter", make_color_jitter);
  offer("gaussian_blur", make_gaussian_blur);
  offer("grayscale", make_grayscale);
  offer("solarize", make_solarize);
}

}  // namespace feedline
