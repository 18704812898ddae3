// One of several disjoint parts of a stream. Each record goes by its origin, and is not decoded.

#include "feedline/stages/drought_guard.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class SplitStage final : public Stage {
 public:
  SplitStage(const StageSetup& setup, Stage& input, SplitOptions options)
      : Stage(setup),
        input_(input),
        options_(std::move(options)),
        drought_(setup, DroughtGuard::kForElements) {}

  State save() const override { return input_.save(); }
  void restore(const State& state, Driver& driver) override { input_.restore(state, driver); }

 private:
  bool next(Item& item, Driver& driver) override {
    for (Item candidate; input_.pull(candidate, driver); drought_.note_input(candidate)) {
      const double point = Random(derive_seed(options_.seed, origin_hash(candidate))).uniform();
      const bool is_chosen = point >= options_.low && point < options_.high;
      // A failure may stand for the rest of a file, and so concerns every part.
      if (!is_chosen && candidate.failure() == nullptr) continue;
      drought_.note_output();
      item = std::move(candidate);
      return true;
    }
    return false;
  }

  uint64_t origin_hash(const Item& item) const {
    if (options_.longer_names.empty()) return item.source->origin_hash(item);
    const Place origin = item.place();
    const auto longer = options_.longer_names.find(origin.path.value_or(""));
    if (longer == options_.longer_names.end()) return item.source->origin_hash(item);
    return derive_seed(Source::name_hash(longer->second), origin.record.value_or(0));
  }

  Stage& input_;
  const SplitOptions options_;
  DroughtGuard drought_;
};

}  // namespace

Stage& split_stage(const StageSetup& setup, Stage& input, SplitOptions options) {
  return setup.runtime.make<SplitStage>(setup, input, std::move(options));
}

}  // namespace feedline
