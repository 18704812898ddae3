// Lets the later steps of an element draw apart from those of its twin, and not the earlier ones.
#include "feedline/steps/steps.h"

namespace feedline {
namespace {

class SaltStep final : public Step {
 public:
  explicit SaltStep(uint64_t salt) : salt_(salt) {}

  Value apply(Value input, const StepCall& call) const override {
    call.item.random = call.item.random.child(salt_);
    return input;
  }

 private:
  uint64_t salt_;
};

}  // namespace

StepPtr salt_step(uint64_t salt) { return std::make_unique<SaltStep>(salt); }

}  // namespace feedline
