// Drops the elements that failed.
#include "feedline/engine/settler.h"
#include "feedline/stages/guards.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class SkipErrorsStage final : public Stage {
 public:
  SkipErrorsStage(const StageSetup& setup, Stage& input, std::optional<uint64_t> limit)
      : Stage(setup),
        input_(setup.runtime.make<Settler>(setup.runtime, input, /*tolerant=*/true)),
        limit_(limit.value_or(UINT64_MAX)),
        drought_(setup, 1000) {}

  State save() const override {
    return {{"input", input_.position().save()}, {"skipped", setup_.meter.skipped.get()}};
  }

  void restore(const State& state) override {
    input_.restore(state.child("input"));
    setup_.meter.skipped.set(state.number("skipped"));
  }

 private:
  bool next(Item& item) override {
    for (Item candidate; input_.pull(candidate);) {
      const Error* failure = candidate.failure();
      if (failure == nullptr) {
        drought_.note_output();
        item = std::move(candidate);
        return true;
      }
      skip(*failure);
      drought_.note_input(candidate.epoch);
    }
    return false;
  }

  void skip(Error error) {
    if (error.code == Code::kCancelled || (error.cause && error.cause->is_fatal())) {
      throw Error(error);
    }
    if (setup_.meter.skipped.get() >= limit_) {
      error.reason += concat(error.reason.empty() ? "" : "; ",
                             "skip_errors has already dropped its limit=", limit_);
      throw Error(error);
    }
    setup_.meter.skipped.add_alone(1);
    setup_.runtime.statistics()->skipped.try_push(error);
  }

  Settler& input_;
  const uint64_t limit_;
  DroughtGuard drought_;
};

}  // namespace

Stage& skip_errors_stage(const StageSetup& setup, Stage& input, std::optional<uint64_t> limit) {
  return setup.runtime.make<SkipErrorsStage>(setup, input, limit);
}

}  // namespace feedline
