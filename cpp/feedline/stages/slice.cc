// Picks elements by their number: take, skip and shard.
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class SliceStage final : public Stage {
 public:
  SliceStage(const StageSetup& setup, Stage& input, uint64_t first, uint64_t step, uint64_t limit)
      : Stage(setup), input_(input), first_(first), step_(step), limit_(limit) {}

  const Redeemer* redeemer() const override { return input_.redeemer(); }
  Progress progress() const override { return {given_}; }

  uint64_t pass_over(uint64_t count, Item& last, Driver& driver) override {
    if (step_ != 1 || count == 0) return Stage::pass_over(count, last, driver);
    if (!pull(last, driver)) return 0;
    const uint64_t passed = input_.pass_over(std::min(count - 1, limit_ - given_), last, driver);
    given_ += passed;
    return 1 + passed;
  }

  State save() const override {
    if (into_gap_ == 0) return {{"input", input_.save()}, {"given", given_}};
    return {{"input", input_.save()}, {"given", given_}, {"into_gap", into_gap_}};
  }

  void restore(const State& state, Driver& driver) override {
    given_ = state.number("given", std::min(limit_, uint64_t{1} << 62));
    if (state.has("into_gap")) into_gap_ = state.number("into_gap", gap());
    input_.restore(state.child("input"), driver);
  }

 private:
  uint64_t gap() const { return given_ == 0 ? first_ : step_ - 1; }

  // Passes over what lies ahead of the next element. False if there is none to come.
  bool cross_gap(Driver& driver) {
    if (given_ == limit_) return false;
    if (into_gap_ == gap()) return true;
    Item passed;
    into_gap_ += input_.pass_over(gap() - into_gap_, passed, driver);
    return into_gap_ == gap();
  }

  size_t give(size_t count) {
    if (count > 0) into_gap_ = 0;
    given_ += count;
    return count;
  }

  bool next(Item& item, Driver& driver) override {
    return cross_gap(driver) && give(input_.pull(item, driver) ? 1 : 0) > 0;
  }

  size_t next_tickets(std::span<Ticket> tickets, Driver& driver) override {
    if (!cross_gap(driver)) return 0;
    const uint64_t adjacent = step_ == 1 ? limit_ - given_ : 1;
    return give(
        input_.pull_tickets(tickets.first(std::min<uint64_t>(tickets.size(), adjacent)), driver));
  }

  Stage& input_;
  const uint64_t first_;
  const uint64_t step_;
  const uint64_t limit_;
  uint64_t given_ = 0;
  uint64_t into_gap_ = 0;  // how many elements of the gap have been passed over
};

}  // namespace

Stage& slice_stage(const StageSetup& setup, Stage& input, uint64_t first, uint64_t step,
                   uint64_t limit) {
  return setup.runtime.make<SliceStage>(setup, input, first, step, limit);
}

}  // namespace feedline
