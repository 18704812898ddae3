#include <algorithm>

#include "feedline/ops/arrays/arrays.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

class LengthOp final : public Op {
 public:
  Value apply(const Value& input, OpCall& call) const override {
    const int64_t length = row_count(input);
    Array result = call.allocate_result(DType::kInt64, {});
    *result.data<int64_t>() = length;
    return result;
  }

  bool takes_columns() const override { return true; }
  std::optional<Value> apply_to_column(const Value& column) const override {
    if (const auto* ragged = column.get<Ragged>()) {
      Array lengths(DType::kInt64, {ragged->length()});
      const auto* splits = ragged->row_splits.data<int64_t>();
      std::transform(splits + 1, splits + 1 + ragged->length(), splits, lengths.data<int64_t>(),
                     std::minus());
      return lengths;
    }
    const auto* array = column.get<Array>();
    if (array == nullptr || array->rank() < 2) return std::nullopt;
    Array lengths(DType::kInt64, {array->shape()[0]});
    std::ranges::fill(lengths.items<int64_t>(), array->shape()[1]);
    return lengths;
  }
};

}  // namespace

OpPtr make_length() { return std::make_shared<LengthOp>(); }

}  // namespace feedline
