// The op that reorders axes.
#pragma once

#include "feedline/ops/op.h"

namespace feedline {

// Visible so that fusion can recognise it.
class Transpose final : public Op {
 public:
  // `axes` is a permutation of 0 to n - 1. It orders the last n axes; those ahead are kept.
  explicit Transpose(const Shape& axes) : axes_(axes) {}

  const Shape& axes() const { return axes_; }
  // Whether, on images with their channels last, it makes the rows columns.
  bool swaps_height_and_width() const;

  // A mask of two axes has no channels to move, and passes.
  Value apply(const Value& input, OpCall& call) const override;
  bool takes_columns() const override { return true; }
  std::optional<Value> apply_to_column(const Value& column) const override;

 private:
  Shape axes_;
};

}  // namespace feedline
