// The step that applies an op or a callable.
#include <algorithm>

#include "feedline/engine/batch_columns.h"
#include "feedline/steps/steps.h"

namespace feedline {
namespace {

void require_size_of_an_image(Size mask, const std::vector<Size>& images) {
  if (images.empty() || std::ranges::find(images, mask) != images.end()) return;
  reject("a mask of ", mask, " pixels cannot be cropped along with an image of ", images.front(),
         "; first resize both to one height and width");
}

class MapStep final : public Step {
 public:
  MapStep(OpPtr op, std::vector<MapTarget> targets)
      : op_(std::move(op)), targets_(std::move(targets)) {
    for (const MapTarget& target : targets_) keys_.push_back(target.key);
    if (std::ranges::count(keys_, "") > 0) keys_.clear();
  }

  Value apply(Value input, const StepCall& step) const override {
    const Random start = step.item.random;
    std::vector<Size> cropped_images;
    for (const MapTarget& target : targets_) {
      const std::function<Array(DType, const Shape&)> in_batch =
          [&step, &target](DType dtype, const Shape& shape) {
            std::optional<Array> place =
                step.destination->claim(target.key, step.row, dtype, shape);
            return place ? std::move(*place) : Array(dtype, shape);
          };
      OpCall call = {start, target.is_mask, step.destination != nullptr ? &in_batch : nullptr};
      Value& value = input.at(target.key);
      value = under_key(target.key, [&] { return op_->apply(value, call); });
      step.item.random = call.random;
      if (!call.cropped_from) continue;
      if (target.is_mask) {
        under_key(target.key,
                  [&] { require_size_of_an_image(*call.cropped_from, cropped_images); });
      } else {
        cropped_images.push_back(*call.cropped_from);
      }
    }
    return input;
  }

  bool takes_columns() const override { return op_->takes_columns(); }

  std::optional<Value> apply_to_columns(const Value& columns,
                                        RowFailures& /*failures*/) const override {
    Value result = columns;
    for (const MapTarget& target : targets_) {
      Value& column = result.at(target.key);
      std::optional<Value> changed = op_->apply_to_column(column);
      if (!changed) return std::nullopt;
      column = std::move(*changed);
    }
    return result;
  }

  std::span<const std::string> keys() const override { return keys_; }

 private:
  OpPtr op_;
  std::vector<MapTarget> targets_;
  std::vector<std::string> keys_;
};

}  // namespace

StepPtr map_step(OpPtr op, std::vector<MapTarget> targets) {
  return std::make_unique<MapStep>(std::move(op), std::move(targets));
}

}  // namespace feedline
