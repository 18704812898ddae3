#include "feedline/ops/arrays/arrays.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

class Window final : public Op {
 public:
  Window(int64_t before, int64_t after) : before_(before), after_(after) {}

  Value apply(const Value& input, OpCall& call) const override {
    if (input.children() != nullptr) {
      Value result = input;
      OpCall inner;
      for (size_t i = 0; Value & child : *result.children()) {
        child = under_key(input.child_name(i++), [&] { return apply(child, inner); });
      }
      return result;
    }
    const Array array = array_with_rows(input);
    const int64_t steps = array.shape()[0];
    const Shape row = array.shape().without_first();
    Array result = call.allocate_result(array.dtype(), Shape{steps, before_ + 1 + after_} + row);
    write_windows(array.dtype(), array.data(), steps, row.count(), result.data());
    result.set_varlen(array.varlen());
    return result;
  }

  bool takes_columns() const override { return true; }
  std::optional<Value> apply_to_column(const Value& column) const override {
    const std::optional<SequenceColumn> rows = SequenceColumn::of(column);
    if (!rows) return std::nullopt;
    const auto* ragged = column.get<Ragged>();
    const Shape steps = ragged != nullptr ? ragged->values().get<Array>()->shape().first(1)
                                          : column.get<Array>()->shape().first(2);
    Array result(rows->dtype(), steps + Shape{before_ + 1 + after_} + rows->step_shape());
    char* to = result.data();
    for (int64_t row = 0; row < rows->count(); ++row) {
      to = write_windows(rows->dtype(), rows->step(row, 0), rows->length(row), rows->step_items(),
                         to);
    }
    return ragged != nullptr ? Value(Ragged(result, ragged->row_splits)) : result;
  }

 private:
  // Each of the `steps` at `from` has `count` items. Returns the end of what it wrote.
  char* write_windows(DType dtype, const char* from, int64_t steps, size_t count, char* to) const {
    const size_t step_bytes = count * item_size(dtype);
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t at = step - before_; at <= step + after_; ++at, to += step_bytes) {
        copy_items(dtype, from + std::clamp<int64_t>(at, 0, steps - 1) * step_bytes, to, count);
      }
    }
    return to;
  }

  int64_t before_;
  int64_t after_;
};

}  // namespace

OpPtr make_window(int64_t before, int64_t after) { return std::make_shared<Window>(before, after); }

}  // namespace feedline
