#include "feedline/engine/runtime.h"

namespace feedline {

void Runtime::start() {
  for (size_t i = 0; i < options_.num_threads; ++i) spawn("feedline-work", [this] { work(); });
}

void Runtime::stop() {
  stopped_ = true;
  tasks_.close();
  for (const std::function<void()>& wake : wakers_) wake();
  threads_.stop();
}

void Runtime::spawn(const char* name, std::function<void()> body) {
  threads_.spawn(name, shared_from_this(), [this, body = std::move(body)] {
    const Interrupt on_stop([this] { check_running(); }, /*poll=*/false);
    body();
  });
}

void Runtime::submit(std::span<Task> tasks) {
  size_t submitted = 0;
  tasks_.push_many(tasks, submitted);
}

void Runtime::check_running() const {
  if (stopped_.load(std::memory_order_relaxed)) fail(Code::kCancelled, "the feed is closed");
}

uint64_t Runtime::spare_memory() const {
  uint64_t spare = options_.memory_limit;
  for (const Meter& meter : statistics_->meters) spare -= std::min(spare, meter.pooled_bytes.get());
  return spare;
}

void Runtime::work() {
  while (true) {
    std::optional<Task> task = tasks_.try_pop(/*overtake=*/true);
    if (!task) task = tasks_.pop();
    if (!task) return;
    task->run();
  }
}

}  // namespace feedline
