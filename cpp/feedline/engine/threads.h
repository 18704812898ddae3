// The threads of one feed.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace feedline {

class Threads {
 public:
  // The thread takes no signals, and holds `keep_alive`, which must own this object, to its end.
  // Throws kCancelled after `stop`.
  void spawn(const char* name, std::shared_ptr<void> keep_alive, std::function<void()> body);

  // Gives the calling thread the signal mask of the program again, if `spawn` started it. Call it
  // before running users' code, whose child processes would otherwise be deaf to signals.
  static void accept_signals();

  // Has the calling thread run `action` last of all; false unless `spawn` started it. A
  // thread-local destructor would not do: some runtimes call it when other libraries' keys are
  // already gone.
  static bool at_end(void (*action)());

  // Joins the threads, which must have been told to end. One that is stuck in a user's callable
  // cannot be ended, so after a grace period they are left to finish by themselves. So they are if
  // the caller is one of them.
  void stop();

 private:
  std::mutex mutex_;  // guards all below
  std::condition_variable all_ended_;
  std::vector<std::thread> threads_;
  size_t running_ = 0;
  bool stopped_ = false;
};

}  // namespace feedline
