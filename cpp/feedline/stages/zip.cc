// An element of each input, as one tuple or dict.
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

const Item& last_row_of(const Item& item) {
  const auto* batch = item.get<PendingBatch>();
  return batch != nullptr ? last_row_of(batch->rows.back()) : item;
}

void require_one_origin(const Item& one, const Item& twin) {
  const Item& row = last_row_of(one);
  if (row.record == last_row_of(twin).record) return;
  throw Error(Code::kFailedPrecondition,
              "zip_streams has the same stream twice, whose copies draw apart and so have kept "
              "other elements. Zip first, and then filter",
              row.place());
}

class ZipStage final : public Stage {
 public:
  ZipStage(const StageSetup& setup, std::vector<Stage*> inputs, ZipOptions options)
      : Stage(setup), inputs_(std::move(inputs)), options_(std::move(options)) {}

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
    Zipped zipped = {std::vector<Item>(inputs_.size()), options_.keys};
    for (size_t i = 0; i < inputs_.size() && !ended_; ++i) {
      ended_ = !inputs_[i]->pull(zipped.parts[i], driver);
    }
    if (ended_) return false;
    for (const auto& [one, twin] : options_.twins) {
      require_one_origin(zipped.parts[one], zipped.parts[twin]);
    }
    item = zipped_item(std::move(zipped), setup_.seed);
    return true;
  }

  const std::vector<Stage*> inputs_;
  const ZipOptions options_;
  bool ended_ = false;
};

}  // namespace

Stage& zip_stage(const StageSetup& setup, const std::vector<Stage*>& inputs, ZipOptions options) {
  return setup.runtime.make<ZipStage>(setup, inputs, std::move(options));
}

}  // namespace feedline
