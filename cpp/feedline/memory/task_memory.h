// Holds the temporary memory of a running task, such as a decoder's pixels, to a budget.
#pragma once

#include <cstddef>
#include <cstdint>

namespace feedline {

class Budget;

// While it lives, each large block that this thread allocates is charged to the budget, and the
// allocation waits if there is no room. So ops and decoders need know nothing of budgets.
//
// A task waits only while another one is running, so the tasks cannot all wait for each other.
// Code that holds a lock which another task may want must allocate inside a `WithoutWaiting`.
class TaskMemory {
 public:
  // It may wait too, so that no further task begins while others wait for room.
  explicit TaskMemory(Budget& budget);
  ~TaskMemory();
  TaskMemory(const TaskMemory&) = delete;
  TaskMemory& operator=(const TaskMemory&) = delete;

  // Takes all charges off. Call it after each row, once a lease holds the row's result.
  void forget_charges() noexcept;

  // These concern the calling thread's `TaskMemory`, and do nothing if it has none. `charge` throws
  // kCancelled if the budget is cancelled while it waits.
  static void charge(size_t bytes);
  static void discharge(size_t bytes) noexcept;

  // Whether `bytes` are a large share of the budget, or more than it has room for.
  static bool is_scarce(size_t bytes);

  // While it lives, this thread's allocations are charged at once, room or not.
  class WithoutWaiting {
   public:
    WithoutWaiting();
    ~WithoutWaiting();
    WithoutWaiting(const WithoutWaiting&) = delete;
    WithoutWaiting& operator=(const WithoutWaiting&) = delete;

   private:
    bool was_waiting_;
  };

 private:
  Budget& budget_;
  TaskMemory* outer_;
  uint64_t charged_ = 0;
};

// Charges the calling thread's task, for as long as it lives, for memory that a library is about
// to allocate by itself. The constructor may wait, as an allocation does.
class LibraryMemory {
 public:
  explicit LibraryMemory(size_t bytes) : bytes_(bytes) { TaskMemory::charge(bytes); }
  ~LibraryMemory() { TaskMemory::discharge(bytes_); }
  LibraryMemory(const LibraryMemory&) = delete;
  LibraryMemory& operator=(const LibraryMemory&) = delete;

 private:
  size_t bytes_;
};

// Returns to the system what malloc keeps of freed memory. It keeps some for each thread, so what a
// library took on one thread after another would add up. This takes milliseconds.
void trim_heaps();

}  // namespace feedline
