// One input after another.
#include "feedline/stages/joined_routes.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class ConcatenateStage final : public Stage {
 public:
  ConcatenateStage(const StageSetup& setup, std::vector<Stage*> inputs)
      : Stage(setup), inputs_(std::move(inputs)), routes_(inputs_) {}

  const Redeemer* redeemer() const override { return routes_.redeemer(); }

  uint64_t pass_over(uint64_t count, Item& last, Driver& driver) override {
    uint64_t passed = 0;
    do {
      passed += inputs_[current_]->pass_over(count - passed, last, driver);
    } while (passed < count && move_on());
    return passed;
  }

  State save() const override {
    return {{"current", current_}, {"input", inputs_[current_]->save()}};
  }

  void restore(const State& state, Driver& driver) override {
    current_ = state.number("current", inputs_.size() - 1);
    inputs_[current_]->restore(state.child("input"), driver);
  }

 private:
  bool next(Item& item, Driver& driver) override {
    while (!inputs_[current_]->pull(item, driver)) {
      if (!move_on()) return false;
    }
    return true;
  }

  size_t next_tickets(std::span<Ticket> tickets, Driver& driver) override {
    size_t count = 0;
    while ((count = inputs_[current_]->pull_tickets(tickets, driver)) == 0 && move_on()) {
    }
    routes_.adopt(current_, tickets.first(count));
    return count;
  }

  bool move_on() {
    if (current_ + 1 == inputs_.size()) return false;
    ++current_;
    return true;
  }

  const std::vector<Stage*> inputs_;
  const JoinedRoutes routes_;
  uint64_t current_ = 0;
};

}  // namespace

Stage& concatenate_stage(const StageSetup& setup, const std::vector<Stage*>& inputs) {
  return setup.runtime.make<ConcatenateStage>(setup, inputs);
}

}  // namespace feedline
