// Checks that keep a stage from running for ever or growing without bound.
#pragma once

#include "feedline/engine/stage.h"

namespace feedline {

// Notices that a stage drops everything that an endless input gives it.
class DroughtGuard {
 public:
  // It lets at least `least` inputs in a row be dropped, so that a tiny input with a random filter
  // may have a bad run. A pool holds an element back for at most nine times its size.
  DroughtGuard(const StageSetup& setup, uint64_t least)
      : patience_(setup.endless ? least + 18 * setup.pooled_upstream : UINT64_MAX) {}

  void note_output() { dropped_ = 0; }

  void note_input(uint32_t epoch) {
    Interrupt::check();
    latest_epoch_ = std::max(latest_epoch_, epoch);
    if (dropped_++ == 0) first_dry_epoch_ = latest_epoch_;
    // Neighbouring epochs blend, so it takes three to be sure that a whole one has gone by.
    if (dropped_ > patience_ && latest_epoch_ - first_dry_epoch_ >= 3) {
      reject("a whole epoch gave no element, so this endless stream would never give one");
    }
  }

 private:
  const uint64_t patience_;
  uint64_t dropped_ = 0;
  uint32_t latest_epoch_ = 0;
  uint32_t first_dry_epoch_ = 0;
};

// Holds a stage's pool to the memory limit.
class PoolGuard {
 public:
  // `advice` names the argument that makes the pool smaller.
  PoolGuard(const StageSetup& setup, const char* advice)
      : held_(setup.meter.pooled_bytes),
        limit_(setup.runtime.options().memory_limit),
        advice_(advice) {}

  // `members` is the size of the pool without `item`.
  void add(const Item& item, size_t members) {
    held_.add_alone(item.weight + sizeof(Item));
    if (held_.get() <= limit_) return;
    fail(Code::kResourceExhausted, "the pool does not fit in memory_limit=", limit_,
         " bytes; about ", members, " elements would. Lower ", advice_, ", or raise memory_limit");
  }

  void remove(const Item& item) { held_.set(held_.get() - item.weight - sizeof(Item)); }

 private:
  Counter& held_;
  const uint64_t limit_;
  const char* advice_;
};

}  // namespace feedline
