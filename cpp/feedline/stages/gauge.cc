// Notes how far a stage has come; see engine/probe.h.
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class GaugeStage final : public Stage {
 public:
  GaugeStage(const StageSetup& setup, Stage& input, size_t number)
      : Stage(setup), input_(input), number_(number) {}

  uint64_t pass_over(uint64_t count, Item& last, Driver& driver) override {
    const uint64_t passed = input_.pass_over(count, last, driver);
    read(driver);
    return passed;
  }

  State save() const override { return input_.save(); }

  void restore(const State& state, Driver& driver) override {
    input_.restore(state, driver);
    read(driver);
  }

 private:
  bool next(Item& item, Driver& driver) override { return pass_over(1, item, driver) == 1; }

  void read(Driver& driver) const { driver.readings.note(number_, input_.progress()); }

  Stage& input_;
  const size_t number_;
};

}  // namespace

Stage& gauge_stage(const StageSetup& setup, Stage& input, size_t number) {
  return setup.runtime.make<GaugeStage>(setup, input, number);
}

}  // namespace feedline
