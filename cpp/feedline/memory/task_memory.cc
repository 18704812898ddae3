#include "feedline/memory/task_memory.h"

#include <algorithm>
#include <utility>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "feedline/base/error.h"
#include "feedline/memory/budget.h"

namespace feedline {
namespace {

thread_local TaskMemory* current_task = nullptr;
thread_local bool may_wait = true;

}  // namespace

TaskMemory::TaskMemory(Budget& budget) : budget_(budget), outer_(current_task) {
  budget_.begin_task();
  current_task = this;
}

TaskMemory::~TaskMemory() {
  forget_charges();
  current_task = outer_;
  budget_.end_task();
}

void TaskMemory::forget_charges() noexcept {
  budget_.adjust(Budget::Use::kWork, -static_cast<int64_t>(std::exchange(charged_, 0)));
}

void TaskMemory::charge(size_t bytes) {
  TaskMemory* task = current_task;
  if (task == nullptr) return;
  if (may_wait) {
    // A task that has begun goes ahead of those that have not, even if it holds nothing yet.
    if (!task->budget_.take_for_task(task->charged_ + 1, bytes))
      fail(Code::kCancelled, "the feed is closed");
  } else {
    task->budget_.adjust(Budget::Use::kWork, static_cast<int64_t>(bytes));
  }
  task->charged_ += bytes;
}

// A task also frees its inputs, which it was never charged for.
void TaskMemory::discharge(size_t bytes) noexcept {
  TaskMemory* task = current_task;
  if (task == nullptr) return;
  const uint64_t returned = std::min<uint64_t>(bytes, task->charged_);
  task->charged_ -= returned;
  task->budget_.adjust(Budget::Use::kWork, -static_cast<int64_t>(returned));
}

bool TaskMemory::is_scarce(size_t bytes) {
  constexpr uint64_t kSharesOfBudget = 8;
  if (current_task == nullptr) return false;
  const Budget& budget = current_task->budget_;
  return bytes > budget.for_work() / kSharesOfBudget || !budget.has_room(bytes);
}

void trim_heaps() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

TaskMemory::WithoutWaiting::WithoutWaiting() : was_waiting_(std::exchange(may_wait, false)) {}

TaskMemory::WithoutWaiting::~WithoutWaiting() { may_wait = was_waiting_; }

}  // namespace feedline
