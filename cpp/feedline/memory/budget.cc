#include "feedline/memory/budget.h"

#include <algorithm>

#include "feedline/memory/block_cache.h"

namespace feedline {
namespace {

// A greater limit means none, and this one keeps sums over many feeds from overflowing.
constexpr uint64_t kHighestLimit = uint64_t{1} << 50;

// Work may take this part of the limit on top of pools that fill it.
constexpr uint64_t kLeastWorkDivisor = 8;

// A JPEG decoder holds about this much before it asks for its pixels. Under a tiny limit a task is
// charged less, so that a few can still run at once.
constexpr uint64_t kTaskOverhead = 1 << 20;
constexpr uint64_t kTasksInAnyLimit = 64;

}  // namespace

Budget::Budget(uint64_t limit) : limit_(std::min(limit, kHighestLimit)) {
  join_idle_allowance(static_cast<int64_t>(limit_));
}

Budget::~Budget() { leave_idle_allowance(static_cast<int64_t>(limit_)); }

uint64_t Budget::for_work() const {
  return std::max(limit_ - std::min(limit_, pooled()), limit_ / kLeastWorkDivisor);
}

void Budget::cancel() {
  const std::lock_guard lock(mutex_);
  cancelled_ = true;
  for (Waiter* waiter : waiters_) waiter->wake.notify_one();
}

void Budget::count(Use use, int64_t change) noexcept {
  (use == Use::kPool ? pooled_ : working_).fetch_add(change);
  adjust_idle_allowance(-change);
}

void Budget::adjust(Use use, int64_t change) noexcept {
  if (change == 0) return;
  count(use, change);
  if (change > 0 || !has_waiters_) return;
  const std::lock_guard lock(mutex_);
  grant_waiters();
}

uint64_t Budget::task_overhead() const {
  return std::min(kTaskOverhead, limit_ / kTasksInAnyLimit);
}

void Budget::begin_task() {
  {
    const std::lock_guard lock(mutex_);
    ++running_tasks_;
  }
  if (!take_for_task(0, task_overhead())) count(Use::kWork, static_cast<int64_t>(task_overhead()));
}

void Budget::end_task() noexcept {
  count(Use::kWork, -static_cast<int64_t>(task_overhead()));
  const std::lock_guard lock(mutex_);
  --running_tasks_;
  grant_waiters();
}

bool Budget::take_for_task(uint64_t held, uint64_t wanted) {
  if (!has_waiters_) {
    for (uint64_t working = working_; working + wanted <= for_work();) {
      if (!working_.compare_exchange_weak(working, working + wanted)) continue;
      adjust_idle_allowance(-static_cast<int64_t>(wanted));
      return true;
    }
  }
  Waiter waiter = {held, wanted};
  std::unique_lock lock(mutex_);
  waiters_.push_back(&waiter);
  has_waiters_ = true;
  --running_tasks_;
  grant_waiters();
  waiter.wake.wait(lock, [&] { return waiter.granted || cancelled_; });
  if (waiter.granted) return true;
  std::erase(waiters_, &waiter);
  ++running_tasks_;
  return false;
}

// The task that holds the most goes first, since it will give the most back. When no task is
// running, nothing will be given back, so that one goes ahead without room.
void Budget::grant_waiters() noexcept {
  while (!waiters_.empty()) {
    const auto first = std::ranges::max_element(waiters_, {}, &Waiter::held);
    Waiter& waiter = **first;
    if (running_tasks_ > 0 && !has_room(waiter.wanted)) return;
    waiters_.erase(first);
    count(Use::kWork, static_cast<int64_t>(waiter.wanted));
    ++running_tasks_;
    waiter.granted = true;
    waiter.wake.notify_one();
  }
  has_waiters_ = false;
}

void Lease::resize(uint64_t bytes) noexcept {
  budget_.adjust(use_, static_cast<int64_t>(bytes - bytes_.exchange(bytes)));
}

void Lease::add(uint64_t bytes) noexcept {
  bytes_.fetch_add(bytes);
  budget_.adjust(use_, static_cast<int64_t>(bytes));
}

}  // namespace feedline
