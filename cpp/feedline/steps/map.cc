// The step that applies an op or a callable.
#include <algorithm>
#include <utility>

#include "feedline/engine/batch_columns.h"
#include "feedline/steps/steps.h"

namespace feedline {
namespace {

class MapStep final : public Step {
 public:
  MapStep(OpPtr op, Fields fields)
      : op_(std::move(op)), fields_(std::move(fields)), keys_(fields_.all_keys()) {
    if (std::ranges::count(keys_, "") > 0) keys_.clear();
  }

  Value apply(Value input, const StepCall& step) const override {
    const Destination in_batch = [&step](std::string_view key, DType dtype, const Shape& shape) {
      std::optional<Array> place =
          step.destination->claim(std::string(key), step.row, dtype, shape);
      return place ? std::move(*place) : Array(dtype, shape);
    };
    apply_to_fields(*op_, fields_, input, step.item.random,
                    step.destination != nullptr ? &in_batch : nullptr);
    return input;
  }

  // An op's column form knows nothing of followers.
  bool takes_columns() const override { return op_->takes_columns() && fields_.followers.empty(); }

  std::optional<Value> apply_to_columns(const Value& columns,
                                        const ColumnCall& /*call*/) const override {
    Value result = columns;
    for (const std::string& key : fields_.keys) {
      Value& column = result.at(key);
      std::optional<Value> changed = op_->apply_to_column(column);
      if (!changed) return std::nullopt;
      column = std::move(*changed);
    }
    return result;
  }

  std::span<const std::string> keys() const override { return keys_; }

 private:
  OpPtr op_;
  Fields fields_;
  std::vector<std::string> keys_;
};

}  // namespace

StepPtr map_step(OpPtr op, Fields fields) {
  return std::make_unique<MapStep>(std::move(op), std::move(fields));
}

}  // namespace feedline
