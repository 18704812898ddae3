// Keeps the elements that a predicate accepts.

#include "feedline/stages/flatten.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class FilterStage final : public FlattenStage {
 public:
  FilterStage(const StageSetup& setup, Stage& input)
      : FlattenStage(setup, input, /*renumbers=*/false) {}

 private:
  Children expand(Value judged, const Item& /*parent*/, const Job& /*job*/) const override {
    Children kept;
    if (*judged.children()->back().as_array().data<bool>())
      kept.items.emplace_back().hold(std::move(judged.children()->front()));
    return kept;
  }

  void note_barren_start(uint64_t inputs) override {
    setup_.runtime.warn(concat("a filter has kept none of its first ", inputs, " elements"));
  }
};

}  // namespace

Stage& filter_stage(const StageSetup& setup, Stage& input) {
  return setup.runtime.make<FilterStage>(setup, input);
}

}  // namespace feedline
