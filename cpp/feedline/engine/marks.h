// When to save a position.
//
// Saving the state of a stage costs far more than a small element does. So states are saved now and
// then, as marks, and a resume goes back to the latest mark and replays what followed it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "feedline/engine/state.h"

namespace feedline {

// The cost of a replay is counted in the bytes that it reads, but an element costs at least this.
inline constexpr uint64_t kLeastReplayCost = 1 << 10;

// The replay cost after which the mark that follows `mark` is due. It depends on nothing but the
// stream, so every run takes the same marks. A large state, such as that of a wide `mix`, is saved
// more rarely, which keeps its cost for each element the same.
inline uint64_t cost_between_marks(const State& mark) {
  constexpr uint64_t kLeastElements = 512;
  constexpr uint64_t kElementsForAField = 8;
  return std::max(kLeastElements, kElementsForAField * mark.size()) * kLeastReplayCost;
}

// The most elements that can lie between `mark` and the next.
inline uint64_t most_elements_between_marks(const State& mark) {
  return cost_between_marks(mark) / kLeastReplayCost;
}

// A place in a stage's output: `passed` elements after the state `mark`.
struct Position {
  static Position load(const State& state) {
    const State& mark = state.child("input");
    return {mark, state.number("passed", most_elements_between_marks(mark))};
  }
  State save() const { return {{"input", mark}, {"passed", passed}}; }

  State mark;
  uint64_t passed = 0;
  uint64_t ordinal = 0;  // how many elements lie ahead of it in all; `save` leaves it out
};

}  // namespace feedline
