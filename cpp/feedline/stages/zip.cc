// An element of each input, as one tuple or dict.
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class ZipStage final : public Stage {
 public:
  ZipStage(const StageSetup& setup, std::vector<Stage*> inputs, Keys keys)
      : Stage(setup), inputs_(std::move(inputs)), keys_(std::move(keys)) {}

  State save() const override {
    State::List inputs;
    for (const Stage* input : inputs_) inputs.push_back({{"input", input->save()}});
    return {{"inputs", inputs}, {"ended", uint64_t{ended_}}};
  }

  void restore(const State& state, Driver& driver) override {
    const State::List& inputs = state.list("inputs");
    if (inputs.size() != inputs_.size()) refuse_state("it zips another number of streams");
    ended_ = state.number("ended", 1) == 1;
    for (size_t i = 0; i < inputs.size(); ++i)
      inputs_[i]->restore(inputs[i].child("input"), driver);
  }

 private:
  bool next(Item& item, Driver& driver) override {
    Zipped zipped = {std::vector<Item>(inputs_.size()), keys_};
    for (size_t i = 0; i < inputs_.size() && !ended_; ++i) {
      ended_ = !inputs_[i]->pull(zipped.parts[i], driver);
    }
    if (!ended_) item = zipped_item(std::move(zipped), setup_.seed);
    return !ended_;
  }

  const std::vector<Stage*> inputs_;
  const Keys keys_;
  bool ended_ = false;
};

}  // namespace

Stage& zip_stage(const StageSetup& setup, const std::vector<Stage*>& inputs, Keys keys) {
  return setup.runtime.make<ZipStage>(setup, inputs, std::move(keys));
}

}  // namespace feedline
