// Keeps the elements that a predicate accepts.

#include "feedline/stages/flatten.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class FilterStage final : public FlattenStage {
 public:
  FilterStage(const StageSetup& setup, Stage& input, OpPtr predicate)
      : FlattenStage(setup, input, /*renumbers=*/false), predicate_(std::move(predicate)) {}

 private:
  Children expand(Value value, const Job& /*job*/) const override {
    OpCall call;
    Children kept;
    if (*predicate_->apply(value, call).as_array().data<bool>()) {
      kept.items.emplace_back().hold(std::move(value));
    }
    return kept;
  }

  OpPtr predicate_;
};

}  // namespace

Stage& filter_stage(const StageSetup& setup, Stage& input, OpPtr predicate) {
  return setup.runtime.make<FilterStage>(setup, input, std::move(predicate));
}

}  // namespace feedline
