// Work that is done in any order, and handed out in the order in which it was given.
#pragma once

#include <atomic>
#include <deque>

#include "feedline/engine/item.h"
#include "feedline/engine/state.h"

namespace feedline {

// A place in a stage's output: `passed` elements after the state `mark`. Saving a state for every
// small element would cost more than the element, so marks are taken now and then.
struct Position {
  State save() const { return {{"input", mark}, {"passed", passed}}; }

  State mark;
  uint64_t passed = 0;
};

// Consecutive elements, which workers settle in place.
struct Job {
  std::vector<Item> items;
  Position after;
  std::atomic<bool> done = false;
};

// The pool of a `BoundedQueue` into which jobs go, and from which their elements come one by one.
class OrderedJobs {
 public:
  struct Delivery {
    Item item;
    Position before;
  };
  using In = std::shared_ptr<Job>;
  using Out = Delivery;

  size_t size() const { return jobs_.size(); }
  // Once the first is done, `pop` can be called, which is all that the queue needs to know.
  size_t ready() const { return !jobs_.empty() && jobs_.front()->done ? 1 : 0; }
  size_t reserve() const { return 0; }
  void push(In job) { jobs_.push_back(std::move(job)); }

  // The failure that `pop` would give next, if it would.
  const Error* next_failure() const {
    return ready() > 0 ? jobs_.front()->items[taken_].failure() : nullptr;
  }

  Delivery pop() {
    Job& job = *jobs_.front();
    Delivery delivery = {std::move(job.items[taken_]), delivered};
    ++delivered.passed;
    if (++taken_ == job.items.size()) {
      delivered = job.after;
      taken_ = 0;
      jobs_.pop_front();
    }
    return delivery;
  }

  std::deque<In> take_all() { return std::exchange(jobs_, {}); }

  Position delivered;  // after the last element that was popped

 private:
  std::deque<In> jobs_;
  size_t taken_ = 0;  // from the first job
};

}  // namespace feedline
