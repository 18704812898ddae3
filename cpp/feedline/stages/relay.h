// What the stages share that hand on each element as it comes, and have no state of their own.
#pragma once

#include "feedline/engine/stage.h"

namespace feedline {

// `Derived::touch(item, driver)` is called for each item that comes out. A derived stage must
// have the `routes` do the same for tickets.
template <class Derived>
class RelayStage : public Stage {
 public:
  RelayStage(const StageSetup& setup, Stage& input) : Stage(setup), input_(input) {
    if (input.redeemer() != nullptr) redeemer_ = *input.redeemer();
  }

  const Redeemer* redeemer() const final { return redeemer_ ? &*redeemer_ : nullptr; }

  uint64_t pass_over(uint64_t count, Item& last, Driver& driver) final {
    const uint64_t passed = input_.pass_over(count, last, driver);
    if (passed > 0) static_cast<Derived*>(this)->touch(last, driver);
    return passed;
  }

  Progress progress() const final { return input_.progress(); }
  State save() const final { return input_.save(); }
  void restore(const State& state, Driver& driver) final { input_.restore(state, driver); }

 protected:
  std::span<Redeemer::Route> routes() {
    return redeemer_ ? redeemer_->routes : std::span<Redeemer::Route>();
  }

 private:
  size_t next_tickets(std::span<Ticket> tickets, Driver& driver) final {
    return input_.pull_tickets(tickets, driver);
  }

  bool next(Item& item, Driver& driver) final {
    if (!input_.pull(item, driver)) return false;
    static_cast<Derived*>(this)->touch(item, driver);
    return true;
  }

  Stage& input_;
  std::optional<Redeemer> redeemer_;
};

}  // namespace feedline
