// A table's rows as Python would give them, without Python.
#include "feedline/formats/row_set.h"
#include "feedline/value/cast.h"

namespace feedline {
namespace {

Array widened(const Array& array) {
  const DType wide = is_float(array.dtype()) ? DType::kFloat64 : DType::kInt64;
  const bool stays =
      array.dtype() == wide || !(is_float(array.dtype()) || is_integer(array.dtype()));
  return stays ? array.reshaped(array.shape()) : cast(array, wide);
}

// Nothing if the lists differ in length.
std::optional<Array> dense(const Value& column) {
  const auto* ragged = column.get<Ragged>();
  if (ragged == nullptr) return column.as_array();
  const Array values = ragged->values().as_array();
  const int64_t length = ragged->row_splits.data<int64_t>()[1];
  for (int64_t row = 0; const int64_t split : ragged->row_splits.items<int64_t>()) {
    if (split != row++ * length) return std::nullopt;
  }
  return values.reshaped({ragged->length(), length});
}

class LiteralRows final : public RowSet {
 public:
  explicit LiteralRows(RowSetPtr rows) : rows_(std::move(rows)) {}

  uint64_t size() const override { return rows_->size(); }
  uint64_t approx_row_bytes() const override { return rows_->approx_row_bytes(); }

  Value row(uint64_t number) const override {
    Value row = rows_->row(number);
    for_each_leaf(row, [](Value& leaf) {
      auto* array = leaf.get<Array>();
      if (array == nullptr) return;
      *array = widened(*array);
      array->set_varlen(false);
      array->set_literal(true);
    });
    return row;
  }

  std::optional<Value> gather(std::span<const uint64_t> numbers) const override {
    std::optional<Value> columns = numbers.empty() ? std::nullopt : rows_->gather(numbers);
    bool are_dense = columns.has_value();
    if (!columns) return std::nullopt;
    for_each_leaf(*columns, [&](Value& leaf) {
      const std::optional<Array> array = are_dense ? dense(leaf) : std::nullopt;
      are_dense = array.has_value();
      if (array) leaf = widened(*array);
    });
    return are_dense ? columns : std::nullopt;
  }

 private:
  RowSetPtr rows_;
};

}  // namespace

RowSetPtr literal_rows(RowSetPtr rows) { return std::make_shared<LiteralRows>(std::move(rows)); }

}  // namespace feedline
