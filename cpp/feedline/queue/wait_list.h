// Threads that wait their turn, in order of arrival.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "feedline/base/error.h"
#include "feedline/base/wait.h"

namespace feedline {

// Guarded by its owner's mutex. Each waiter has a condition variable of its own, so a change wakes
// the one thread that can act on it.
class WaitList {
 public:
  // Wakes a waiter as it goes out of scope, which may be after the mutex has been released.
  class Wakeup {
   public:
    explicit Wakeup(std::shared_ptr<std::condition_variable> wake = nullptr)
        : wake_(std::move(wake)) {}
    ~Wakeup() {
      if (wake_) wake_->notify_one();
    }
    Wakeup(const Wakeup&) = delete;
    Wakeup& operator=(const Wakeup&) = delete;

   private:
    std::shared_ptr<std::condition_variable> wake_;
  };

  // A place in the line, for as long as it lives. Made and destroyed under the mutex.
  class Ticket {
   public:
    Ticket(WaitList& line, size_t need) : line_(line), need_(need) {
      line_.tickets_.push_back(this);
    }
    ~Ticket() { std::erase(line_.tickets_, this); }
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;

    bool is_first() const { return line_.tickets_.front() == this; }

    // Returns after a wake-up or a slice of time; the caller tests its condition again. Throws at
    // the deadline or on an interrupt. The lock is held either way.
    void wait(std::unique_lock<std::mutex>& lock, Deadline deadline) {
      if (deadline && Clock::now() >= *deadline) fail(Code::kDeadlineExceeded, "timed out");
      if (!wake_) wake_ = std::make_shared<std::condition_variable>();
      if (Interrupt::needs_polling()) return wait_a_slice(lock, deadline);
      if (deadline) {
        wake_->wait_until(lock, *deadline);
      } else {
        wake_->wait(lock);
      }
    }

   private:
    friend class WaitList;

    void wait_a_slice(std::unique_lock<std::mutex>& lock, Deadline deadline) {
      if (!next_check_) next_check_ = Clock::now() + kWaitSlice;
      wake_->wait_until(lock, std::min(*next_check_, deadline.value_or(*next_check_)));
      if (Clock::now() < *next_check_) return;
      next_check_.reset();
      lock.unlock();
      try {
        Interrupt::check();
      } catch (...) {
        lock.lock();
        throw;
      }
      lock.lock();
    }

    WaitList& line_;
    size_t need_;
    Deadline next_check_;
    std::shared_ptr<std::condition_variable> wake_;  // null until it waits
  };

  bool empty() const { return tickets_.empty(); }
  // How many elements the first in line waits for; 0 if nobody waits.
  size_t first_need() const { return empty() ? 0 : tickets_.front()->need_; }

  Wakeup wake_first() { return Wakeup(empty() ? nullptr : tickets_.front()->wake_); }
  void wake_all() {
    for (Ticket* ticket : tickets_) const Wakeup now(ticket->wake_);
  }

 private:
  std::vector<Ticket*> tickets_;
};

}  // namespace feedline
