// Puts off a step until a value is needed.
#include <unordered_map>

#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class MapStage final : public Stage {
 public:
  MapStage(const StageSetup& setup, Stage& input, StepPtr step)
      : Stage(setup), input_(input), step_(std::move(step)), latest_(&list_after(nullptr)) {}

  uint64_t pass_over(uint64_t count, Item& last, Driver& driver) override {
    const uint64_t passed = input_.pass_over(count, last, driver);
    if (passed > 0) add_step(last);
    return passed;
  }

  State save() const override { return input_.save(); }
  void restore(const State& state, Driver& driver) override { input_.restore(state, driver); }

 private:
  using Lists = std::unordered_map<const StepList*, StepList>;  // by the steps that came before

  bool next(Item& item, Driver& driver) override {
    if (!input_.pull(item, driver)) return false;
    add_step(item);
    return true;
  }

  // Elements differ in their earlier steps only after a `mix` or `skip_errors`.
  void add_step(Item& item) {
    if (latest_->first != item.pending_steps) latest_ = &list_after(item.pending_steps);
    item.pending_steps = &latest_->second;
  }

  Lists::value_type& list_after(const StepList* earlier) {
    return *lists_.try_emplace(earlier, earlier, *step_).first;
  }

  Stage& input_;
  StepPtr step_;
  Lists lists_;
  Lists::value_type* latest_;
};

}  // namespace

Stage& map_stage(const StageSetup& setup, Stage& input, StepPtr step) {
  return setup.runtime.make<MapStage>(setup, input, std::move(step));
}

}  // namespace feedline
