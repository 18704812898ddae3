// Lets equal sources in several branches or lanes draw apart.
#include "feedline/stages/relay.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class SaltStage final : public RelayStage<SaltStage> {
 public:
  SaltStage(const StageSetup& setup, Stage& input) : RelayStage(setup, input) {
    for (Redeemer::Route& route : routes()) route.salts.push_back(setup.seed);
  }

  void touch(Item& item, Driver& /*driver*/) const { item.random = item.random.child(setup_.seed); }
};

}  // namespace

Stage& salt_stage(const StageSetup& setup, Stage& input) {
  return setup.runtime.make<SaltStage>(setup, input);
}

}  // namespace feedline
