#include "feedline/engine/threads.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <system_error>
#include <utility>

#include "feedline/base/error.h"
#include "feedline/base/platform.h"

namespace feedline {
namespace {

constexpr std::chrono::seconds kGracePeriod(1);

// The mask that this thread had before `block_signals`, until `accept_signals` restores it.
thread_local std::optional<sigset_t> program_mask;

// Where `at_end` puts its action, while a spawned thread has yet to run it.
thread_local void (**last_action)() = nullptr;

// What `run` holds is destroyed ahead of the last action.
void run_to_end(std::function<void()> run) {
  void (*action)() = nullptr;
  last_action = &action;
  std::exchange(run, nullptr)();
  last_action = nullptr;
  if (action != nullptr) action();
}

// Signals then go to the threads of the program, which can act on them. Faults stay open, so that
// a crash is still reported.
void block_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) sigdelset(&signals, fault);
  pthread_sigmask(SIG_BLOCK, &signals, &program_mask.emplace());
}

}  // namespace

void Threads::spawn(const char* name, std::shared_ptr<void> keep_alive,
                    std::function<void()> body) {
  // One of these threads may start another, which must learn the program's mask and not its own.
  auto run = [this, name, inherited = program_mask, keep_alive = std::move(keep_alive),
              body = std::move(body)] {
    block_signals();
    if (inherited) program_mask = inherited;
    name_this_thread(name);
    stop_preempting();  // the training loop
    body();
    const std::lock_guard lock(mutex_);
    if (--running_ == 0) all_ended_.notify_all();
  };
  const std::lock_guard lock(mutex_);
  if (stopped_) fail(Code::kCancelled, "the feed is closed");
  try {
    threads_.emplace_back(run_to_end, std::move(run));
  } catch (const std::system_error& error) {
    fail(Code::kResourceExhausted, "cannot start a thread (", error.what(), "); lower num_threads");
  }
  ++running_;
}

void Threads::accept_signals() {
  if (program_mask) pthread_sigmask(SIG_SETMASK, &*program_mask, nullptr);
  program_mask.reset();
}

bool Threads::at_end(void (*action)()) {
  if (last_action != nullptr) *last_action = action;
  return last_action != nullptr;
}

void Threads::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  std::vector<std::thread> threads = std::exchange(threads_, {});
  const auto is_caller = [](const auto& one) { return one.get_id() == std::this_thread::get_id(); };
  const bool ended = !threads.empty() && std::ranges::none_of(threads, is_caller) &&
                     all_ended_.wait_for(lock, kGracePeriod, [this] { return running_ == 0; });
  lock.unlock();
  for (std::thread& thread : threads) ended ? thread.join() : thread.detach();
}

}  // namespace feedline
