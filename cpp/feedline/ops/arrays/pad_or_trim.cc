#include "feedline/ops/arrays/arrays.h"
#include "feedline/value/cast.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

class PadOrTrim final : public Op {
 public:
  PadOrTrim(int64_t length, Array fill) : length_(length), fill_(std::move(fill)) {}

  Value apply(const Value& input, OpCall& call) const override {
    const Array array = array_with_rows(input);
    if (array.shape()[0] >= length_) return array.rows(0, length_);
    const DType dtype = array.dtype();
    const Array fill = fill_for(dtype);
    Array result = call.allocate_result(dtype, Shape{length_} + array.shape().without_first());
    copy_items(dtype, array.data(), result.data(), array.size());
    const auto missing = static_cast<int64_t>(result.size() - array.size());
    copy_strided(dtype, {missing}, {0}, fill.data(), result.data() + array.nbytes());
    match_padding(dtype, result.data(), array.size(), missing);
    return result;
  }

  bool takes_columns() const override { return true; }
  std::optional<Value> apply_to_column(const Value& column) const override {
    const std::optional<SequenceColumn> rows = SequenceColumn::of(column);
    if (!rows) return std::nullopt;
    const DType dtype = rows->dtype();
    const Array fill = fill_for(dtype);
    const Shape shape = Shape{rows->count(), length_} + rows->step_shape();
    int64_t fitting = 0;
    while (fitting < rows->count() && rows->length(fitting) == length_) ++fitting;
    const auto* ragged = column.get<Ragged>();
    if (fitting == rows->count())
      return (ragged ? ragged->values() : column).as_array().reshaped(shape);

    Array result(dtype, shape);
    for (int64_t row = 0; row < rows->count(); ++row) {
      char* const to = result.data() + row * length_ * rows->step_bytes();
      const int64_t kept = std::min(rows->length(row), length_);
      copy_items(dtype, rows->step(row, 0), to, kept * rows->step_items());
      const auto missing = static_cast<int64_t>((length_ - kept) * rows->step_items());
      if (missing == 0) continue;
      copy_strided(dtype, {missing}, {0}, fill.data(), to + kept * rows->step_bytes());
      match_padding(dtype, to, kept * rows->step_items(), missing);
    }
    return result;
  }

 private:
  // The padding of strings gets the kind of the row's last. In an empty row it keeps its own.
  static void match_padding(DType dtype, char* row, size_t kept, size_t missing) {
    if (dtype != DType::kString || kept == 0) return;
    auto* padding = reinterpret_cast<Bytes*>(row) + kept;
    for (Bytes& string : std::span(padding, missing)) string.set_kind(padding[-1].kind());
  }

  Array fill_for(DType dtype) const {
    const bool is_zero = fill_.dtype() == DType::kInt64 && *fill_.data<int64_t>() == 0;
    if (is_zero) return Array::zeros(dtype, {});
    try {
      return exact_cast(fill_, dtype);
    } catch (const Error& error) {
      reject("cannot pad with that value: ", error.reason);
    }
  }

  int64_t length_;
  Array fill_;
};

}  // namespace

OpPtr make_pad_or_trim(int64_t length, Array fill) {
  return std::make_shared<PadOrTrim>(length, std::move(fill));
}

}  // namespace feedline
