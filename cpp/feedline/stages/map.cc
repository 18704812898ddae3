// Puts off a step until a value is needed.
#include <map>

#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class MapStage final : public Stage {
 public:
  MapStage(const StageSetup& setup, Stage& input, StepPtr step)
      : Stage(setup), input_(input), step_(std::move(step)), latest_(&plan_after(nullptr)) {
    step_->meter = &setup.meter;
  }

  uint64_t pass_over(uint64_t count, Item& last) override {
    const uint64_t passed = input_.pass_over(count, last);
    if (passed > 0) owe(last);
    return passed;
  }

  State save() const override { return input_.save(); }
  void restore(const State& state) override { input_.restore(state); }

 private:
  using Plans = std::map<const Plan*, Plan>;  // what was owed before, and what is now

  bool next(Item& item) override {
    if (!input_.pull(item)) return false;
    owe(item);
    return true;
  }

  // Only after a mix do elements differ in what they are owed.
  void owe(Item& item) {
    if (latest_->first != item.owed) latest_ = &plan_after(item.owed);
    item.owed = &latest_->second;
  }

  Plans::value_type& plan_after(const Plan* owed) {
    const auto [entry, is_new] = plans_.try_emplace(owed);
    if (is_new) {
      if (owed != nullptr) entry->second = *owed;
      entry->second.push_back(step_.get());
    }
    return *entry;
  }

  Stage& input_;
  StepPtr step_;
  Plans plans_;
  Plans::value_type* latest_;
};

}  // namespace

Stage& map_stage(const StageSetup& setup, Stage& input, StepPtr step) {
  return setup.runtime.make<MapStage>(setup, input, std::move(step));
}

}  // namespace feedline
