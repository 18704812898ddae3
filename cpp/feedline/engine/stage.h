// A stage decides which elements come out, and in what order. It moves handles, never values.
#pragma once

#include "feedline/engine/item.h"
#include "feedline/engine/runtime.h"
#include "feedline/engine/state.h"

namespace feedline {

// What every stage is made with.
struct StageSetup {
  Runtime& runtime;
  Meter& meter;
  uint64_t seed = 0;
  // A `skip_errors` follows, so failures are handed on as items rather than thrown.
  bool tolerant = false;
  // Whether the input goes on for ever, and how many elements its pools hold together.
  bool endless = false;
  uint64_t pooled_upstream = 0;
};

// A pull iterator that one thread drives, so the order never depends on timing. Owned by the
// runtime. After it has thrown, a stage is not used again.
class Stage {
 public:
  explicit Stage(const StageSetup& setup) : setup_(setup) {}
  virtual ~Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  // Overwrites `item`; or, at the end and ever after, leaves it as it is and returns false.
  bool pull(Item& item) {
    if (!next(item)) return false;
    setup_.meter.handed_on.add_alone(1);
    return true;
  }

  // Passes over `count` elements, or all that are left, and returns how many. The last of them is
  // left in `last`. Stages that can jump override it.
  virtual uint64_t pass_over(uint64_t count, Item& last) {
    uint64_t passed = 0;
    for (; passed < count && pull(last); ++passed) {
      if (passed % 1024 == 1023) Interrupt::check();
    }
    return passed;
  }

  // The position after the last element handed on. Its size must not depend on any pool's.
  virtual State save() const = 0;
  // Called before the first `pull`, on the thread that will make it. It may replay the input.
  virtual void restore(const State& state) = 0;

 protected:
  virtual bool next(Item& item) = 0;

  const StageSetup setup_;
};

}  // namespace feedline
