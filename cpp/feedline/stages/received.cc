// The elements that other machines have made.
#include "feedline/stages/stages.h"
#include "feedline/value/join_batches.h"

namespace feedline {
namespace {

class ReceivedStage final : public Stage {
 public:
  ReceivedStage(const StageSetup& setup, ReceivingOptions options)
      : Stage(setup), options_(std::move(options)), position_(options_.start) {}

  State save() const override { return position_; }
  void restore(const State& /*state*/, Driver& /*driver*/) override {
    refuse_state("the senders resume, and not the receiver");
  }

 private:
  bool next(Item& item, Driver& driver) override {
    std::optional<Received> received = ended_ ? std::nullopt : options_.receive();
    ended_ = !received;
    if (ended_) return false;
    const PadValues* pad_values = options_.pad_values ? &*options_.pad_values : nullptr;
    item = {};
    item.hold(received->parts.size() == 1
                  ? std::move(received->parts.front())
                  : join_batches(Tuple{std::move(received->parts)}, pad_values, options_.pad_side));
    position_ = std::move(received->position);
    driver.request_mark();
    return true;
  }

  const ReceivingOptions options_;
  State position_;
  bool ended_ = false;
};

}  // namespace

Stage& received_stage(const StageSetup& setup, ReceivingOptions options) {
  return setup.runtime.make<ReceivedStage>(setup, std::move(options));
}

}  // namespace feedline
