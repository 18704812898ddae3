// Draws from several inputs by weight.
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class MixStage final : public Stage {
 public:
  MixStage(const StageSetup& setup, const std::vector<Stage*>& inputs,
           const std::vector<double>& weights, bool stop_at_first)
      : Stage(setup), stop_at_first_(stop_at_first) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      branches_.push_back({inputs[i], weights[i], /*ended=*/weights[i] == 0});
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

  void restore(const State& state) override {
    const State::List& inputs = state.list("inputs");
    if (inputs.size() != branches_.size()) refuse_state("it mixes another number of streams");
    draws_ = state.number("draws");
    for (size_t i = 0; i < inputs.size(); ++i) {
      branches_[i].ended = inputs[i].number("ended", 1) == 1;
      branches_[i].epoch = inputs[i].number("epoch", UINT32_MAX);
      branches_[i].input->restore(inputs[i].child("input"));
    }
  }

 private:
  struct Branch {
    Stage* input;
    double weight;
    bool ended;
    uint32_t epoch = 0;  // the latest seen
  };

  bool next(Item& item) override {
    while (Branch* branch = draw()) {
      if (branch->input->pull(item)) {
        branch->epoch = std::max(branch->epoch, item.epoch);
        item.epoch = slowest_epoch();
        item.random = item.random.child(derive_seed(setup_.seed, branch - branches_.data()));
        return true;
      }
      for (Branch& other : branches_) other.ended |= stop_at_first_ || &other == branch;
    }
    return false;
  }

  // Null when all have ended.
  Branch* draw() {
    double total = 0;
    for (const Branch& branch : branches_) total += branch.ended ? 0 : branch.weight;
    double point = Random(derive_seed(setup_.seed, draws_)).uniform() * total;
    Branch* chosen = nullptr;
    for (Branch& branch : branches_) {
      if (branch.ended || point < 0) continue;
      chosen = &branch;
      point -= branch.weight;
    }
    if (chosen != nullptr) ++draws_;
    return chosen;
  }

  // An epoch of the mix is over when every input has finished one.
  uint32_t slowest_epoch() const {
    uint32_t epoch = UINT32_MAX;
    for (const Branch& branch : branches_) {
      if (!branch.ended) epoch = std::min(epoch, branch.epoch);
    }
    return epoch;
  }

  const bool stop_at_first_;
  std::vector<Branch> branches_;
  uint64_t draws_ = 0;
};

}  // namespace

Stage& mix_stage(const StageSetup& setup, const std::vector<Stage*>& inputs,
                 const std::vector<double>& weights, bool stop_at_first) {
  return setup.runtime.make<MixStage>(setup, inputs, weights, stop_at_first);
}

}  // namespace feedline
