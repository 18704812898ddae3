#include "feedline/ops/arrays/transpose.h"

#include <algorithm>
#include <array>

#include "feedline/ops/image_context.h"
#include "feedline/value/rows.h"

namespace feedline {

bool Transpose::swaps_height_and_width() const {
  const auto rank = static_cast<int64_t>(axes_.rank());
  const std::array width_then_height = {rank - 2, rank - 3};
  return axes_ == Shape{1, 0} || std::search(axes_.begin(), axes_.end(), width_then_height.begin(),
                                             width_then_height.end()) != axes_.end();
}

Value Transpose::apply(const Value& input, OpCall& call) const {
  if (Trail* trail = trail_of(call)) trail->events.emplace_back(Trail::Permute{this});
  const Array array = even_array(input);
  if (is_for_mask(call) && array.rank() == 2 && axes_.rank() > 2 && !swaps_height_and_width()) {
    return input;
  }
  if (array.shape() == Shape{0}) return input;  // a list of no images
  if (array.rank() < axes_.rank()) reject("cannot transpose ", input, " by the axes ", axes_);
  const size_t kept = array.rank() - axes_.rank();
  const Shape old_strides = contiguous_strides(array.dtype(), array.shape());
  Shape shape = array.shape().first(kept);
  Shape strides = old_strides.first(kept);
  for (const int64_t axis : axes_) {
    shape.push_back(array.shape()[kept + axis]);
    strides.push_back(old_strides[kept + axis]);
  }
  Array result = call.allocate_result(array.dtype(), shape);
  copy_strided(array.dtype(), shape, strides, array.data(), result.data());
  const bool keeps_first_axis = kept > 0 || axes_[0] == 0;
  result.set_varlen(array.varlen() && (keeps_first_axis || input.get<Ragged>() == nullptr));
  return result;
}

std::optional<Value> Transpose::apply_to_column(const Value& column) const {
  const auto* ragged = column.get<Ragged>();
  const auto* array = (ragged != nullptr ? ragged->values() : column).get<Array>();
  if (array == nullptr || array->rank() <= axes_.rank()) return std::nullopt;
  OpCall call;
  Value result = apply(*array, call);
  return ragged != nullptr ? Ragged(std::move(result), ragged->row_splits) : result;
}

}  // namespace feedline
