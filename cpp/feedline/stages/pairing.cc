// Keeps the streams of a zip in step: where `skip_errors` dropped an element of one, its partners
// in the others go too.
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

bool is_gap(const Item& item) {
  if (const auto* zipped = item.get<Zipped>()) return std::ranges::any_of(zipped->parts, is_gap);
  return item.failure() != nullptr && item.failure()->was_skipped;
}

class PairedStage final : public Stage {
 public:
  PairedStage(const StageSetup& setup, Stage& input, std::shared_ptr<Pairing> pairing)
      : Stage(setup),
        pairing_(std::move(pairing)),
        own_(pairing_->streams.emplace_back(Pairing::Stream{&input})) {}

  State save() const override { return own_.input->save(); }
  void restore(const State& state, Driver& driver) override { own_.input->restore(state, driver); }

 private:
  bool next(Item& item, Driver& driver) override {
    while (own_.waiting.empty() && !own_.has_ended) pull_from_all(driver);
    if (own_.waiting.empty()) return false;
    item = std::move(own_.waiting.front());
    own_.waiting.pop_front();
    return true;
  }

  void pull_from_all(Driver& driver) {
    bool has_gap = false;
    for (Pairing::Stream& stream : pairing_->streams) {
      Item item;
      stream.has_ended = !stream.input->pull(item, driver);
      has_gap = has_gap || is_gap(item);
      if (!stream.has_ended) stream.waiting.push_back(std::move(item));
    }
    for (Pairing::Stream& stream : pairing_->streams) {
      if (has_gap && !stream.has_ended) stream.waiting.pop_back();
    }
  }

  const std::shared_ptr<Pairing> pairing_;
  Pairing::Stream& own_;
};

}  // namespace

Stage& paired_stage(const StageSetup& setup, Stage& input, std::shared_ptr<Pairing> pairing) {
  return setup.runtime.make<PairedStage>(setup, input, std::move(pairing));
}

}  // namespace feedline
