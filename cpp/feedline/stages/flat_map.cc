// Replaces each element by those that a user's function makes, in runs that the memory allows.
//
// The first run of an element's children is made along with its job, so many elements are expanded
// at once. Each further run is made while the one before is handed on. Where the runs are cut never
// shows in the output.
#include <future>

#include "feedline/memory/task_memory.h"
#include "feedline/stages/flatten.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

// A run is cut at these sizes, even if there is memory to spare.
constexpr uint64_t kMostRunBytes = 256 << 20;
constexpr size_t kMostRunChildren = 1 << 16;

// It is also cut after this long if the stage waits for it, so a slow function's children flow.
constexpr std::chrono::milliseconds kLongestAwaitedRun(10);

class FlatMapStage final : public FlattenStage {
 public:
  FlatMapStage(const StageSetup& setup, Stage& input, Expand expand)
      : FlattenStage(setup, input, /*renumbers=*/true),
        expand_(std::move(expand)),
        lease_(setup.runtime.budget()) {}

 private:
  Children expand(Value value, const Item& parent, const Job& job) const override {
    return make_run(expand_.children_of(std::move(value), parent.random, parent.place()),
                    [&job] { return job.is_awaited(); });
  }

  // A generator may hold things that belong to a thread, so it stays on the worker that began it.
  void request_more(const Children& children) override {
    lease_.resize(bytes_of(children) + most_run_bytes());
    const auto promise = std::make_shared<std::promise<Children>>();
    coming_ = promise->get_future();
    auto run = [this, promise, source = children.more] {
      const TaskMemory memory(setup_.runtime.budget());
      const Working working(setup_.meter);
      promise->set_value(make_run(source, [this] { return is_waiting_.load(); }));
    };
    setup_.runtime.submit({.run = std::move(run), .worker = children.worker});
  }

  Children await_more(Driver& driver) override {
    if (coming_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      driver.before_waiting();
    is_waiting_ = true;
    Children children = coming_.get();
    is_waiting_ = false;
    lease_.resize(bytes_of(children));
    return children;
  }

  // Every worker may be making a run, and the evaluator's share must hold a few more.
  uint64_t most_run_bytes() const {
    Runtime& runtime = setup_.runtime;
    const size_t runs = 4 * (runtime.options().num_threads + 1) * runtime.parts().evaluators;
    return std::min(runtime.budget().for_work() / runs, kMostRunBytes);
  }

  // An error becomes the last child, so that those before it are delivered first.
  Children make_run(std::shared_ptr<ChildSource> source,
                    const std::function<bool()>& is_awaited) const {
    const Clock::time_point due = Clock::now() + kLongestAwaitedRun;
    const uint64_t most_bytes = most_run_bytes();
    Children children = {{}, nullptr, Workers::current()};
    uint64_t bytes = 0;
    try {
      Interrupt::check();
      const bool more = source->make([&](Value value) {
        Interrupt::check();
        Item child;
        child.hold(std::move(value));
        bytes += child.approx_bytes;
        children.items.push_back(std::move(child));
        return bytes < most_bytes && children.items.size() < kMostRunChildren &&
               (Clock::now() < due || !is_awaited());
      });
      if (more) children.more = std::move(source);
    } catch (const std::exception&) {
      children.items.emplace_back().hold_failure(Error::current());
    }
    return children;
  }

  const Expand expand_;
  Lease lease_;  // for the later run that is being handed on, and the one that is coming
  std::future<Children> coming_;
  std::atomic<bool> is_waiting_ = false;
};

}  // namespace

Stage& flat_map_stage(const StageSetup& setup, Stage& input, Expand expand) {
  return setup.runtime.make<FlatMapStage>(setup, input, std::move(expand));
}

}  // namespace feedline
