// Ops that change the type or the layout of an array.
#pragma once

#include "feedline/ops/op.h"

namespace feedline {

// As NumPy's `astype`, but a float that an integer type cannot hold saturates, and NaN gives 0.
Array cast(const Array& array, DType dtype);

// Rejects a cast that would change a value, other than by rounding it to a float.
Array exact_cast(const Array& array, DType dtype);

OpPtr make_cast(DType dtype);
// `shape` may hold one -1.
OpPtr make_reshape(const Shape& shape);
// `length` rows: the first of the input's, then rows of `fill`, a single number or string.
OpPtr make_pad_or_trim(int64_t length, Array fill);
// [T, ...] to [T, before + 1 + after, ...], repeating the ends.
OpPtr make_window(int64_t before, int64_t after);

// Visible so that fusion can recognise it.
class Transpose final : public Op {
 public:
  // `axes` is a permutation of 0 to n - 1. It orders the last n axes; those ahead are kept.
  explicit Transpose(const Shape& axes) : axes_(axes) {}

  const Shape& axes() const { return axes_; }
  Value apply(const Value& input, OpCall& call) const override;

 private:
  Shape axes_;
};

}  // namespace feedline
