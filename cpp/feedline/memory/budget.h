// The memory limit of one feed, and the shares of it that the feed's parts hold.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

namespace feedline {

// Counts the bytes that a feed holds. It refuses nothing by itself: a part asks `has_room` before
// it does work that could wait, and takes a `Lease` for whatever it holds, room or not. What no
// lease holds is left to the block cache for its idle blocks.
//
// Safe on any number of threads. It must outlive its leases.
class Budget {
 public:
  enum class Use : uint8_t {
    kPool,  // elements that the order needs held: those of a shuffle or of buckets
    kWork,  // all that can shrink when memory is short: read-ahead, jobs and scratch
  };

  explicit Budget(uint64_t limit);
  ~Budget();

  uint64_t limit() const { return limit_; }
  uint64_t pooled() const { return pooled_.load(std::memory_order_relaxed); }

  // The bytes that work may take in all. That is what the pools leave, but never so little that a
  // feed with full pools would crawl.
  uint64_t for_work() const;

  // Whether work may take `bytes` more.
  bool has_room(uint64_t bytes) const { return working_.load() + bytes <= for_work(); }

  // Wakes the threads that wait inside a `TaskMemory`. They throw kCancelled, now and from now on.
  void cancel();

 private:
  friend class Lease;
  friend class TaskMemory;

  // A task that waits for room.
  struct Waiter {
    uint64_t held;
    uint64_t wanted;
    bool granted = false;
    std::condition_variable wake = {};
  };

  void count(Use use, int64_t change) noexcept;
  void adjust(Use use, int64_t change) noexcept;
  // What a task is charged from its start, for its stack and the small buffers of its libraries.
  uint64_t task_overhead() const;
  void begin_task();
  void end_task() noexcept;
  // Waits for room. False if the budget is cancelled first.
  bool take_for_task(uint64_t held, uint64_t wanted);
  void grant_waiters() noexcept;  // under `mutex_`

  const uint64_t limit_;
  std::atomic<uint64_t> pooled_ = 0;
  std::atomic<uint64_t> working_ = 0;
  std::atomic<bool> has_waiters_ = false;

  std::mutex mutex_;  // guards all below
  std::vector<Waiter*> waiters_;
  size_t running_tasks_ = 0;  // those that are not waiting
  bool cancelled_ = false;
};

// A share of a budget, which the destructor gives back. Safe on several threads.
class Lease {
 public:
  explicit Lease(Budget& budget, Budget::Use use = Budget::Use::kWork)
      : budget_(budget), use_(use) {}
  ~Lease() { resize(0); }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  uint64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

  // None of these waits or fails, even past the limit.
  void resize(uint64_t bytes) noexcept;
  void add(uint64_t bytes) noexcept;
  void subtract(uint64_t bytes) noexcept { add(-bytes); }

 private:
  Budget& budget_;
  const Budget::Use use_;
  std::atomic<uint64_t> bytes_ = 0;
};

}  // namespace feedline
