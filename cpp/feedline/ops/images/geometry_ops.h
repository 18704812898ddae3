// Ops that crop, resize and flip images. Their sizes, rounding and distributions are torchvision's.
#pragma once

#include "feedline/codecs/image/canvas.h"
#include "feedline/ops/draws.h"
#include "feedline/ops/op.h"

namespace feedline {

// An op that only edits a canvas, so that a run of them can share one.
class GeometryOp : public Op {
 public:
  virtual void edit(Canvas& canvas, OpCall& call) const = 0;

  Value apply(const Value& input, OpCall& call) const final;
};

// The pixels of `input`, which must be an array of numbers.
const Array& as_pixels(const Value& input);

// Sizes and the ends of intervals are positive.
OpPtr make_resize(Size size, Interpolation interpolation);
OpPtr make_resize_shorter_side(int64_t length, Interpolation interpolation);
OpPtr make_center_crop(Size size);
// `padding` rows and columns of zeros are added on each side first.
OpPtr make_random_crop(Size size, Size padding);
OpPtr make_random_resized_crop(Size size, Interval scale, Interval ratio,
                               Interpolation interpolation);
OpPtr make_random_flip(double probability);

}  // namespace feedline
