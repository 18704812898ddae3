// One of several disjoint parts of a stream. Each record goes by its origin, and is not decoded.

#include "feedline/stages/drought_guard.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class SplitStage final : public Stage {
 public:
  SplitStage(const StageSetup& setup, Stage& input, uint64_t seed, double low, double high)
      : Stage(setup),
        input_(input),
        seed_(seed),
        low_(low),
        high_(high),
        drought_(setup, DroughtGuard::kForElements) {}

  State save() const override { return input_.save(); }
  void restore(const State& state, Driver& driver) override { input_.restore(state, driver); }

 private:
  bool next(Item& item, Driver& driver) override {
    for (Item candidate; input_.pull(candidate, driver); drought_.note_input(candidate)) {
      const double point =
          Random(derive_seed(seed_, candidate.source->origin_hash(candidate))).uniform();
      // A failure may stand for the rest of a file, and so concerns every part.
      if ((point < low_ || point >= high_) && candidate.failure() == nullptr) continue;
      drought_.note_output();
      item = std::move(candidate);
      return true;
    }
    return false;
  }

  Stage& input_;
  const uint64_t seed_;
  const double low_;
  const double high_;
  DroughtGuard drought_;
};

}  // namespace

Stage& split_stage(const StageSetup& setup, Stage& input, uint64_t seed, double low, double high) {
  return setup.runtime.make<SplitStage>(setup, input, seed, low, high);
}

}  // namespace feedline
