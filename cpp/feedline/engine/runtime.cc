#include "feedline/engine/runtime.h"

namespace feedline {

void Runtime::start() {
  for (size_t i = 0; i < options_.num_threads; ++i) {
    spawn("feedline-work", [this, i] { workers_.serve(i); });
  }
}

void Runtime::stop() {
  stopped_ = true;
  workers_.close();
  budget_.cancel();
  for (const std::function<void()>& wake : wakers_) wake();
  threads_.stop();
}

void Runtime::spawn(const char* name, std::function<void()> body) {
  threads_.spawn(name, shared_from_this(), [this, body = std::move(body)] {
    const Interrupt on_stop([this] { check_running(); }, /*poll=*/false);
    disk_cache_of_thread() = options_.disk_cache;
    body();
  });
}

void Runtime::submit(Task task) {
  if (!workers_.submit(std::move(task))) fail(Code::kCancelled, "the feed is closed");
}

void Runtime::check_running() const {
  if (stopped_.load(std::memory_order_relaxed)) fail(Code::kCancelled, "the feed is closed");
}

}  // namespace feedline
