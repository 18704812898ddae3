#include "feedline/engine/batch_columns.h"

#include "feedline/memory/task_memory.h"

namespace feedline {
namespace {

bool is_worthwhile(DType dtype, const Shape& shape) {
  constexpr size_t kSmallest = 8 << 10;
  return dtype != DType::kString && shape.count() * item_size(dtype) >= kSmallest;
}

}  // namespace

std::optional<Array> BatchColumns::claim(const std::string& key, size_t row, DType dtype,
                                         const Shape& shape) {
  if (!is_worthwhile(dtype, shape) || shape.rank() == Shape::kMaxRank) return std::nullopt;
  const Shape stacked = Shape{static_cast<int64_t>(rows_)} + shape;
  const std::lock_guard lock(mutex_);
  const auto [found, is_new] = columns_.try_emplace(key);
  Column& column = found->second;
  if (is_new) {
    const TaskMemory::WithoutWaiting under_a_lock;
    try {
      column = {Array(dtype, stacked), std::vector<bool>(rows_)};
    } catch (const std::bad_alloc&) {
      // This row may be an outlier, which `stack` explains better than "out of memory" would.
    }
  }
  if (column.values.dtype() != dtype || column.values.shape() != stacked || column.claimed[row]) {
    return std::nullopt;
  }
  column.claimed[row] = true;
  return column.values.row(static_cast<int64_t>(row));
}

void BatchColumns::adopt(Value& value, size_t row, const std::string& key) {
  if (std::vector<Value>* children = value.children()) {
    for (size_t i = 0; i < children->size(); ++i) {
      Value& child = (*children)[i];
      const auto* array = child.get<Array>();
      if (array != nullptr && !is_worthwhile(array->dtype(), array->shape())) continue;
      adopt(child, row, concat(key, key.empty() ? "" : "/", value.child_name(i)));
    }
  } else if (auto* array = value.get<Array>(); array != nullptr && !array->varlen()) {
    if (std::optional<Array> place = claim(key, row, array->dtype(), array->shape())) {
      std::memcpy(place->data(), array->data(), array->nbytes());
      *array = std::move(*place);
    }
  }
}

}  // namespace feedline
