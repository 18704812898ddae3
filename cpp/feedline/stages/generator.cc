// Elements that come from outside: a generator, or a queue.
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

// As `Generator`, but it is told the driver, which it must tell before it waits.
using Supplier = std::function<std::optional<Value>(Driver&)>;

class GeneratorStage final : public Stage, Source {
 public:
  GeneratorStage(const StageSetup& setup, Supplier supplier)
      : Stage(setup), Source(++setup.runtime.parts().sources), supplier_(std::move(supplier)) {}

  State save() const override { return {{"taken", taken_}}; }

  void restore(const State& state, Driver& driver) override {
    Item last;
    const uint64_t count = state.number("taken");
    if (pass_over(count, last, driver) < count) refuse_shorter_input();
  }

 private:
  Place place(const Item& item) const override { return {.record = item.record}; }

  bool next(Item& item, Driver& driver) override {
    if (ended_) return false;
    setup_.runtime.check_running();
    try {
      std::optional<Value> value = supplier_(driver);
      ended_ = !value;
      if (!value) return false;
      item = {};
      item.hold(std::move(*value));
    } catch (BadElement& failure) {
      failure.locate({.record = taken_});
      item = {};
      item.hold_failure(failure);
    }
    driver.add_replay_cost(kLeastReplayCost);  // a resume starts it again, whatever the marks
    item.source = SourceRef::lasting(*this);
    item.record = taken_;
    item.random = Random(derive_seed(setup_.seed, taken_++));
    return true;
  }

  Supplier supplier_;
  uint64_t taken_ = 0;
  bool ended_ = false;
};

}  // namespace

Stage& generator_stage(const StageSetup& setup, Generator generator) {
  auto generate = [setup, generator = std::move(generator)](Driver& driver) {
    driver.before_waiting();
    const Timed timed(setup.meter.waiting_ns);
    setup.meter.gil_uses.add_alone(1);
    return generator();
  };
  return setup.runtime.make<GeneratorStage>(setup, std::move(generate));
}

Stage& queue_stage(const StageSetup& setup, std::shared_ptr<ValueQueue> queue) {
  auto dequeue = [setup, queue = std::move(queue)](Driver& driver) -> std::optional<Value> {
    if (std::optional<Value> element = queue->try_dequeue()) return element;
    driver.before_waiting();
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
