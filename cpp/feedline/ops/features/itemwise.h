// Ops that do the same to each item, and so to a column as to a row.
#pragma once

#include "feedline/ops/op.h"

namespace feedline {

// `change` gives an array of the same shape.
template <class Change>
OpPtr make_itemwise_op(Change change) {
  class Itemwise final : public Op {
   public:
    explicit Itemwise(Change change) : change_(std::move(change)) {}

    Value apply(const Value& input, OpCall& /*call*/) const override { return changed(input); }
    bool takes_columns() const override { return true; }
    std::optional<Value> apply_to_column(const Value& column) const override {
      return changed(column);
    }

   private:
    Value changed(const Value& input) const {
      if (const auto* ragged = input.get<Ragged>())
        return Ragged(changed(ragged->values()), ragged->row_splits);
      const Array array = input.as_array();
      Array result = change_(array);
      result.set_varlen(array.varlen());
      return result;
    }

    Change change_;
  };
  return std::make_shared<Itemwise>(std::move(change));
}

}  // namespace feedline
