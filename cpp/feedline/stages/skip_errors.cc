// Drops the elements whose data is bad.
#include <map>

#include "feedline/engine/evaluator.h"
#include "feedline/stages/drought_guard.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

// A pool lets the epochs of a small source overlap. The counts of so many are kept for each source,
// which bounds the state.
constexpr size_t kEpochsCounted = 32;

class SkipErrorsStage final : public Stage {
 public:
  SkipErrorsStage(const StageSetup& setup, Stage& input, std::optional<uint64_t> limit,
                  Skipping skipping)
      : Stage(setup),
        input_(setup, input, {.tolerant = true, .gives_tickets = true}),
        limit_(limit.value_or(UINT64_MAX)),
        skipping_(skipping),
        drought_(setup, DroughtGuard::kForElements) {}

  const Redeemer* redeemer() const override { return &redeemer_; }

  State save() const override {
    State::List counts;
    for (const auto& [source, epochs] : skipped_) {
      for (const auto& [epoch, count] : epochs) {
        counts.push_back({{"source", source}, {"epoch", epoch}, {"count", count}});
      }
    }
    return {{"input", input_.position().save()},
            {"skipped", setup_.meter.skipped.get()},
            {"counts", counts},
            {"has_kept", has_kept_ ? 1U : 0U}};
  }

  void restore(const State& state, Driver& driver) override {
    input_.restore(state.child("input"), driver);
    has_kept_ = !state.has("has_kept") || state.number("has_kept") != 0;
    setup_.meter.skipped.set(state.number("skipped"));
    for (const State& one : state.list("counts")) {
      skipped_[one.number("source")][one.number("epoch")] = one.number("count");
    }
  }

 private:
  bool next(Item& item, Driver& driver) override { return next_by_ticket(item, driver); }

  size_t next_tickets(std::span<Ticket> tickets, Driver& driver) override {
    while (const size_t count = input_.pull_tickets(tickets, driver)) {
      if (!is_failure(tickets.front()) || (skipping_ == Skipping::kForbid && setup_.tolerant)) {
        drought_.note_output();
        has_kept_ = true;
        return count;
      }
      Item failed;
      tickets.front().unbox(failed);
      Error error = *failed.failure();
      if (!std::exchange(error.was_skipped, true)) skip(failed);
      drought_.note_input(failed);
      if (skipping_ == Skipping::kDrop) continue;
      failed.hold_failure(std::move(error));
      tickets.front() = Ticket(std::move(failed));
      return 1;
    }
    if (!has_kept_ && latest_) {
      latest_->of_machine = true;  // so that no later `skip_errors` drops it
      throw Error(latest_->add_remark("every element was bad, so skip_errors has kept nothing"));
    }
    return 0;
  }

  void skip(const Item& item) {
    Error error = *item.failure();
    if (!error.is_fault_of_data()) throw Error(error);
    if (skipping_ == Skipping::kForbid) {
      throw Error(
          error.add_remark("to skip it there would mismatch what zip_streams pairs. Zip the "
                           "rows first, and then skip_errors"));
    }
    std::map<uint64_t, uint64_t>& epochs = skipped_[item.stream()];
    if (epochs[item.epoch]++ >= limit_) {
      throw Error(error.add_remark(
          concat("skip_errors has already dropped its limit=", limit_, " in this epoch")));
    }
    if (epochs.size() > kEpochsCounted) epochs.erase(epochs.begin());
    if (!has_kept_) latest_ = error;
    setup_.meter.skipped.add_alone(1);
    setup_.runtime.statistics()->skipped.try_push(error);
  }

  EvaluatedInput input_;
  const uint64_t limit_;
  const Skipping skipping_;
  const Redeemer redeemer_ = {};
  DroughtGuard drought_;
  bool has_kept_ = false;
  std::optional<Error> latest_;  // that was skipped, until an element is kept
  std::map<uint64_t, std::map<uint64_t, uint64_t>> skipped_;  // by source, and then by epoch
};

}  // namespace

Stage& skip_errors_stage(const StageSetup& setup, Stage& input, std::optional<uint64_t> limit,
                         Skipping skipping) {
  return setup.runtime.make<SkipErrorsStage>(setup, input, limit, skipping);
}

}  // namespace feedline
