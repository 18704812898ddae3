// Keeps a stage that drops everything from searching an endless input for ever.
#pragma once

#include <map>

#include "feedline/engine/stage.h"

namespace feedline {

// It raises when it is sure that no element will ever come: every source brings the same elements
// in each epoch, and a whole epoch of each gave nothing. Where epochs differ, as after `shard` or a
// random map, it raises only after a great many inputs in a row.
class DroughtGuard {
 public:
  struct Patience {
    uint64_t least;  // so many inputs in a row may always be dropped
    uint64_t most;
    const char* inputs;  // what to call them
  };
  static constexpr Patience kForElements = {1000, 2'000'000, "elements"};
  static constexpr Patience kForFiles = {16, 100'000, "files"};

  DroughtGuard(const StageSetup& setup, Patience patience);

  void note_output() { dropped_ = 0; }

  // Call it for each input that may have given nothing. It throws kInvalidArgument if it gives up.
  void note_input(const Item& item) {
    Interrupt::check();
    if (++dropped_ > unwatched_) watch(item);
  }

 private:
  struct EpochsSeen {
    uint32_t first;
    bool has_a_whole_one = false;
  };

  void watch(const Item& item);

  const Patience patience_;
  const size_t repeating_sources_;
  const uint64_t unwatched_;
  uint64_t dropped_ = 0;
  // Of the current drought:
  std::map<uint32_t, EpochsSeen> sources_;
  size_t barren_sources_ = 0;
};

}  // namespace feedline
