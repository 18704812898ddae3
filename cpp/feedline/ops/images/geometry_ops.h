// Ops that move pixels. Their sizes, rounding and distributions are torchvision's.
#pragma once

#include <optional>
#include <vector>

#include "feedline/codecs/image/pixels.h"
#include "feedline/codecs/image/taps.h"
#include "feedline/ops/draws.h"
#include "feedline/ops/op.h"

namespace feedline {

// Sizes, lengths and the ends of scales and ratios are positive. Each `fill` is as for `Fill`.

OpPtr make_resize(Size size, Interpolation interpolation);
// Where the longer side would pass `max_size`, it gets that length.
OpPtr make_resize_shorter_side(int64_t length, Interpolation interpolation,
                               std::optional<int64_t> max_size = {});
OpPtr make_random_shortest_size(std::vector<int64_t> lengths, Interpolation interpolation,
                                std::optional<int64_t> max_size);
// Unless `centered`, the image goes in the top left corner.
OpPtr make_letterbox(Size size, std::vector<double> fill, bool centered);

OpPtr make_center_crop(Size size, std::vector<double> fill = {});
// `padding` rows and columns are added on each side first.
OpPtr make_random_crop(Size size, Size padding, bool pad_if_needed = false,
                       std::vector<double> fill = {});
OpPtr make_random_resized_crop(Size size, Interval scale, Interval ratio,
                               Interpolation interpolation);

OpPtr make_random_flip(double probability, bool vertical = false);

// `shift_x` and `shift_y` are the largest shifts, as shares of the width and the height.
OpPtr make_random_affine(Interval degrees, double shift_x, double shift_y, Interval scale,
                         Interval shear_x, Interval shear_y, Interpolation interpolation,
                         std::vector<double> fill);

template <class Offer>
void list_geometry_ops(const Offer& offer) {
  offer("resize", make_resize);
  offer("resize_shorter_side", make_resize_shorter_side);
  offer("random_shortest_size", make_random_shortest_size);
  offer("letterbox", make_letterbox);
  offer("center_crop", make_center_crop);
  offer("random_crop", make_random_crop);
  offer("random_resized_crop", make_random_resized_crop);
  offer("random_flip", make_random_flip);
  offer("random_affine", make_random_affine);
}

}  // namespace feedline
