#include "feedline/ops/arrays/arrays.h"
#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

class Reshape final : public Op {
 public:
  explicit Reshape(const Shape& shape) : shape_(shape) {}

  Value apply(const Value& input, OpCall& /*call*/) const override {
    const Array array = even_array(input);
    Array result = array.reshaped(shape_.resolved(array.size()));
    result.set_varlen(array.varlen() && shape_.rank() > 0 && shape_[0] == -1);
    return result;
  }

  bool takes_columns() const override { return true; }
  std::optional<Value> apply_to_column(const Value& column) const override {
    if (const auto* ragged = column.get<Ragged>()) return reshape_rows(*ragged);
    const Array rows = column.as_array();
    return rows.reshaped(rows.shape().first(1) +
                         shape_.resolved(rows.shape().without_first().count()));
  }

 private:
  std::optional<Value> reshape_rows(const Ragged& column) const {
    const auto* values = column.values().get<Array>();
    if (values == nullptr) return std::nullopt;
    const size_t width = values->shape().without_first().count();
    const auto* splits = column.row_splits.data<int64_t>();
    const auto shape_of_row = [&](int64_t row) {
      return shape_.resolved((splits[row + 1] - splits[row]) * width);
    };
    if (shape_.rank() > 0 && shape_[0] == -1) {
      std::vector<int64_t> lengths(column.length());
      for (int64_t row = 0; row < column.length(); ++row) lengths[row] = shape_of_row(row)[0];
      return Ragged(values->reshaped(shape_.resolved(values->size())), splits_of(lengths));
    }
    for (int64_t row = 1; row < column.length(); ++row) {
      if (splits[row + 1] - splits[row] != splits[1]) return std::nullopt;
    }
    return values->reshaped(Shape{column.length()} + shape_of_row(0));
  }

  Shape shape_;
};

}  // namespace

OpPtr make_reshape(const Shape& shape) { return std::make_shared<Reshape>(shape); }

}  // namespace feedline
