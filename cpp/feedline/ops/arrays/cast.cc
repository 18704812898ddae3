#include "feedline/value/cast.h"

#include "feedline/ops/arrays/arrays.h"

namespace feedline {
namespace {

class Cast final : public Op {
 public:
  explicit Cast(DType dtype) : dtype_(dtype) {}

  Value apply(const Value& input, OpCall& call) const override {
    if (const auto* ragged = input.get<Ragged>()) {
      OpCall inner;
      return Ragged(apply(ragged->values(), inner), ragged->row_splits);
    }
    const Array array = input.as_array();
    if (array.dtype() == dtype_) return input;
    Array result = call.allocate_result(dtype_, array.shape());
    cast_into(array, result);
    result.set_varlen(array.varlen());
    return result;
  }

  bool takes_columns() const override { return true; }
  std::optional<Value> apply_to_column(const Value& column) const override {
    OpCall call;
    return apply(column, call);
  }

 private:
  DType dtype_;
};

}  // namespace

OpPtr make_cast(DType dtype) { return std::make_shared<Cast>(dtype); }

}  // namespace feedline
