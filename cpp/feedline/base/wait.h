// Waiting with a deadline, in a way that can be interrupted.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

namespace feedline {

using Clock = std::chrono::steady_clock;
using Deadline = std::optional<Clock::time_point>;

// How long an interruptible wait goes without a check.
inline constexpr std::chrono::milliseconds kWaitSlice(20);

// While it lives, `check` decides whether this thread should abandon what it is doing, and says so
// by throwing. It is called from long loops and slow reads, never under a lock.
class Interrupt {
 public:
  // `poll` is for causes that cannot wake a waiting thread themselves, such as Ctrl-C: waits on
  // queues then wake each `kWaitSlice` to check.
  Interrupt(std::function<void()> check, bool poll);
  ~Interrupt();
  Interrupt(const Interrupt&) = delete;
  Interrupt& operator=(const Interrupt&) = delete;

  // These two concern the calling thread's innermost `Interrupt`, if it has one.
  static void check();
  static bool needs_polling();

 private:
  std::function<void()> check_;
  bool poll_;
  const Interrupt* outer_;
};

}  // namespace feedline
