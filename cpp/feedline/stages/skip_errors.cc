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
  SkipErrorsStage(const StageSetup& setup, Stage& input, std::optional<uint64_t> limit)
      : Stage(setup),
        input_(setup, input, {.tolerant = true, .packs_rows = true}),
        limit_(limit.value_or(UINT64_MAX)),
        drought_(setup, DroughtGuard::kForElements) {}

  State save() const override {
    State::List counts;
    for (const auto& [source, epochs] : skipped_) {
      for (const auto& [epoch, count] : epochs) {
        counts.push_back({{"source", source}, {"epoch", epoch}, {"count", count}});
      }
    }
    return {{"input", input_.position().save()},
            {"skipped", setup_.meter.skipped.get()},
            {"counts", counts}};
  }

  void restore(const State& state, Driver& /*driver*/) override {
    input_.restore(state.child("input"));
    setup_.meter.skipped.set(state.number("skipped"));
    for (const State& one : state.list("counts")) {
      skipped_[one.number("source")][one.number("epoch")] = one.number("count");
    }
  }

 private:
  bool next(Item& item, Driver& driver) override {
    for (Item candidate; input_.pull(candidate, driver);) {
      if (!candidate.payload || candidate.failure() == nullptr) {
        drought_.note_output();
        item = std::move(candidate);
        return true;
      }
      skip(candidate);
      drought_.note_input(candidate);
    }
    return false;
  }

  void skip(const Item& item) {
    Error error = *item.failure();
    if (!error.is_fault_of_data()) throw Error(error);
    std::map<uint64_t, uint64_t>& epochs = skipped_[item.stream()];
    if (epochs[item.epoch]++ >= limit_) {
      error.reason +=
          concat(error.reason.empty() ? "" : "; ",
                 "skip_errors has already dropped its limit=", limit_, " in this epoch");
      throw Error(error);
    }
    if (epochs.size() > kEpochsCounted) epochs.erase(epochs.begin());
    setup_.meter.skipped.add_alone(1);
    setup_.runtime.statistics()->skipped.try_push(error);
  }

  EvaluatedInput input_;
  const uint64_t limit_;
  DroughtGuard drought_;
  std::map<uint64_t, std::map<uint64_t, uint64_t>> skipped_;  // by source, and then by epoch
};

}  // namespace

Stage& skip_errors_stage(const StageSetup& setup, Stage& input, std::optional<uint64_t> limit) {
  return setup.runtime.make<SkipErrorsStage>(setup, input, limit);
}

}  // namespace feedline
