// Taking values apart along their first axis.
#pragma once

#include <optional>

#include "feedline/value/value.h"

namespace feedline {

// The length of the first axis, which all leaves must have and agree on. None stands for any
// number of rows that are None.
int64_t row_count(const Value& value);

// Views of rows that must exist. A row of a `Ragged` is marked as of variable length.
Value row_of(const Value& value, int64_t index);
Value slice_rows(const Value& value, int64_t begin, int64_t end);

// The value as an array, which a `Ragged` makes if its lists are equally long at each depth. That
// is then marked as of variable length. Rejects any other value.
Array even_array(const Value& value);

// The same, with at least one axis.
Array array_with_rows(const Value& value);

// A column each of whose rows is a sequence of steps of one shape: an array of two axes or more, or
// a `Ragged` of an array. It is a view, which the column must outlive.
class SequenceColumn {
 public:
  // Nothing for any other value.
  static std::optional<SequenceColumn> of(const Value& column);

  DType dtype() const { return values_->dtype(); }
  int64_t count() const { return count_; }
  int64_t length(int64_t row) const { return start(row + 1) - start(row); }

  const Shape& step_shape() const { return step_shape_; }
  size_t step_items() const { return step_items_; }
  size_t step_bytes() const { return step_items_ * item_size(dtype()); }
  const char* step(int64_t row, int64_t index) const {
    return values_->data() + (start(row) + index) * step_bytes();
  }

 private:
  SequenceColumn(const Array& values, const int64_t* splits, int64_t count);

  int64_t start(int64_t row) const {
    return splits_ != nullptr ? splits_[row] : row * values_->shape()[1];
  }

  const Array* values_;
  const int64_t* splits_;  // null unless it is ragged
  int64_t count_;
  Shape step_shape_;
  size_t step_items_;
};

}  // namespace feedline
