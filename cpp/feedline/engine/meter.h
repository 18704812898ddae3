// What one stage, op or callable of a stream has done so far, for `Feed.stats()`.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "feedline/base/wait.h"

namespace feedline {

// May be read from any thread at any time.
class Counter {
 public:
  uint64_t get() const { return value_.load(std::memory_order_relaxed); }
  void set(uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  void add(uint64_t amount) { value_.fetch_add(amount, std::memory_order_relaxed); }
  void subtract(uint64_t amount) { value_.fetch_sub(amount, std::memory_order_relaxed); }
  // Much cheaper than `add`, for a counter that a single thread writes.
  void add_alone(uint64_t amount) { set(get() + amount); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

struct Meter {
  // Written by the thread that orders the step's elements.
  Counter handed_on;
  Counter as_tickets;  // those of `handed_on`
  Counter skipped;
  Counter waiting_ns;  // for a file, a generator or a queue
  Counter pooled_bytes;
  // Written by the workers, so on a cache line of their own.
  alignas(64) Counter worked_on;
  Counter row_by_row;  // those of `worked_on` that were not done as part of a column
  Counter busy_ns;
  Counter callable_ns;  // inside a user's function
  Counter gil_wait_ns;  // of that function, roughly
  Counter gil_uses;
  Counter ahead_bytes;
};

inline uint64_t nanoseconds_since(Clock::time_point start) {
  return std::chrono::nanoseconds(Clock::now() - start).count();
}

// Adds the time for which it lives to a counter.
class Timed {
 public:
  explicit Timed(Counter& counter) : counter_(counter) {}
  ~Timed() { counter_.add(nanoseconds_since(start_)); }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;

 private:
  Counter& counter_;
  Clock::time_point start_ = Clock::now();
};

// While it lives, this thread works for a meter, which gets the time and any use of the GIL.
class Working {
 public:
  explicit Working(Meter& meter) : timed_(meter.busy_ns), outer_(std::exchange(current, &meter)) {}
  ~Working() { current = outer_; }

  // The bindings call it whenever they call Python.
  static void note_gil_use() {
    if (current != nullptr) current->gil_uses.add(1);
  }

 private:
  static inline thread_local Meter* current = nullptr;

  Timed timed_;
  Meter* outer_;
};

}  // namespace feedline
