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
    const Value verdict = predicate_ ? predicate_->apply(value, call) : value.children()->back();
    Children kept;
    if (*verdict.as_array().data<bool>()) {
      kept.items.emplace_back().hold(std::move(predicate_ ? value : value.children()->front()));
    }
    return kept;
  }

  void note_barren_start(uint64_t inputs) override {
    setup_.runtime.warn(concat("a filter has kept none of its first ", inputs, " elements"));
  }

  OpPtr predicate_;
};

}  // namespace

Stage& filter_stage(const StageSetup& setup, Stage& input, const std::optional<OpPtr>& predicate) {
  return setup.runtime.make<FilterStage>(setup, input, predicate.value_or(nullptr));
}

}  // namespace feedline
