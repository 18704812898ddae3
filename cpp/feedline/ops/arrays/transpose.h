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
  Value apply(const Value& input, OpCall& call) const override;
  bool takes_columns() const override { return true; }
  std::optional<Value> apply_to_column(const Value& column) const override;

 private:
  Shape axes_;
};

}  // namespace feedline
