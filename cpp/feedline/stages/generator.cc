// Elements that come from outside: a generator, or a queue.
#include "feedline/engine/settler.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class GeneratorStage final : public Stage, Source {
 public:
  GeneratorStage(const StageSetup& setup, Generator generator)
      : Stage(setup), generator_(std::move(generator)) {}

  State save() const override { return {{"taken", taken_}}; }

  void restore(const State& state) override {
    Item last;
    const uint64_t count = state.number("taken");
    if (pass_over(count, last) < count) refuse_shorter_input();
  }

 private:
  Place place(const Item& item) const override { return {.record = item.record}; }

  bool next(Item& item) override {
    if (ended_) return false;
    setup_.runtime.check_running();
    try {
      std::optional<Value> value = generator_();
      ended_ = !value;
      if (!value) return false;
      item = {};
      item.hold(std::move(*value));
    } catch (BadElement& failure) {
      failure.locate({.record = taken_});
      item = {};
      item.hold_failure(failure);
    }
    item.source = this;
    item.record = taken_;
    item.random = Random(derive_seed(setup_.seed, taken_++));
    return true;
  }

  Generator generator_;
  uint64_t taken_ = 0;
  bool ended_ = false;
};

}  // namespace

Stage& generator_stage(const StageSetup& setup, Generator generator) {
  return setup.runtime.make<GeneratorStage>(setup, [setup, generator = std::move(generator)] {
    Settler::flush_before_waiting();
    const Timed timed(setup.meter.waiting_ns);
    return generator();
  });
}

Stage& queue_stage(const StageSetup& setup, std::shared_ptr<ValueQueue> queue) {
  auto dequeue = [setup, queue = std::move(queue)]() -> std::optional<Value> {
    if (std::optional<Value> element = queue->try_dequeue()) return element;
    Settler::flush_before_waiting();
    const Timed timed(setup.meter.waiting_ns);
    // The queue is the user's, so stopping the feed cannot close it to wake this thread.
    const Interrupt on_stop([&setup] { setup.runtime.check_running(); }, /*poll=*/true);
    try {
      return queue->dequeue({});
    } catch (const Error& error) {
      if (error.code != Code::kOutOfRange) throw;
      return std::nullopt;
    }
  };
  return setup.runtime.make<GeneratorStage>(setup, std::move(dequeue));
}

}  // namespace feedline
