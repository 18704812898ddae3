// Puts off a step until a value is needed.
#include <unordered_map>

#include "feedline/stages/relay.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class MapStage final : public RelayStage<MapStage> {
 public:
  MapStage(const StageSetup& setup, Stage& input, StepPtr step)
      : RelayStage(setup, input), step_(std::move(step)), latest_(&list_after(nullptr)) {
    for (Redeemer::Route& route : routes()) {
      route.pending_steps = &list_after(route.pending_steps).second;
    }
  }

  // Elements differ in their earlier steps only after a stage with several inputs, or
  // `skip_errors`.
  void touch(Item& item, Driver& /*driver*/) {
    if (latest_->first != item.pending_steps) latest_ = &list_after(item.pending_steps);
    item.pending_steps = &latest_->second;
  }

 private:
  using Lists = std::unordered_map<const StepList*, StepList>;  // by the steps that came before

  Lists::value_type& list_after(const StepList* earlier) {
    return *lists_.try_emplace(earlier, earlier, *step_).first;
  }

  StepPtr step_;
  Lists lists_;
  Lists::value_type* latest_;
};

}  // namespace

Stage& map_stage(const StageSetup& setup, Stage& input, StepPtr step) {
  return setup.runtime.make<MapStage>(setup, input, std::move(step));
}

}  // namespace feedline
