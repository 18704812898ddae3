// Draws from several inputs by weight.

#include "feedline/base/weighted_choice.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class MixStage final : public Stage {
 public:
  MixStage(const StageSetup& setup, const std::vector<Stage*>& inputs, MixOptions options)
      : Stage(setup), options_(std::move(options)), choice_(options_.weights) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      branches_.push_back({inputs[i], derive_seed(setup.seed, i), options_.weights[i] == 0});
    }
  }

  State save() const override {
    State::List inputs;
    for (const Branch& branch : branches_) {
      inputs.push_back({{"input", branch.input->save()},
                        {"ended", uint64_t{branch.ended}},
                        {"epoch", uint64_t{branch.epoch}}});
    }
    return {{"inputs", inputs}, {"draws", draws_}};
  }

  void restore(const State& state, Driver& driver) override {
    const State::List& inputs = state.list("inputs");
    if (inputs.size() != branches_.size()) refuse_state("it mixes another number of streams");
    draws_ = state.number("draws");
    for (size_t i = 0; i < inputs.size(); ++i) {
      branches_[i].ended = inputs[i].number("ended", 1) == 1;
      branches_[i].epoch = inputs[i].number("epoch", UINT32_MAX);
      branches_[i].input->restore(inputs[i].child("input"), driver);
    }
    choose_among_the_living();
  }

 private:
  struct Branch {
    Stage* input;
    uint64_t salt;
    bool ended;
    uint32_t epoch = 0;  // the latest seen
  };

  bool next(Item& item, Driver& driver) override {
    while (!choice_.is_empty()) {
      Branch& branch = branches_[choice_(Random(derive_seed(setup_.seed, draws_++)).uniform())];
      if (branch.input->pull(item, driver)) {
        branch.epoch = std::max(branch.epoch, item.epoch);
        if (options_.joins_epochs) item.epoch = slowest_epoch();
        item.random = item.random.child(branch.salt);
        return true;
      }
      for (Branch& other : branches_) other.ended |= options_.stop_at_first || &other == &branch;
      choose_among_the_living();
    }
    return false;
  }

  void choose_among_the_living() {
    std::vector<double> weights = options_.weights;
    for (size_t i = 0; i < weights.size(); ++i) {
      if (branches_[i].ended) weights[i] = 0;
    }
    choice_ = WeightedChoice(weights);
  }

  uint32_t slowest_epoch() const {
    uint32_t epoch = UINT32_MAX;
    for (const Branch& branch : branches_) {
      if (!branch.ended) epoch = std::min(epoch, branch.epoch);
    }
    return epoch;
  }

  const MixOptions options_;
  std::vector<Branch> branches_;
  WeightedChoice choice_;
  uint64_t draws_ = 0;
};

}  // namespace

Stage& mix_stage(const StageSetup& setup, const std::vector<Stage*>& inputs,
                 const MixOptions& options) {
  return setup.runtime.make<MixStage>(setup, inputs, options);
}

}  // namespace feedline
