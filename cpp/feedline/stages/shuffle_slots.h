// Which slot of a shuffle's pool each input takes, and so which element it pushes out.
#pragma once

#include <array>

#include "feedline/base/permutation.h"

namespace feedline {

// The slot depends on the input's number alone, and saved states depend on it.
//
// Most slots are drawn at random. But one draw in every eight is a visit, and the visits go round
// all slots in a fixed order. So no member stays for more than eight pools' worth of input, and
// replaying that much puts every member back in its slot. The order of the visits, and the place
// of each among its eight, are keyed: otherwise the first round would give out the input in order.
class ShuffleSlots {
 public:
  static constexpr uint64_t kDrawsForAVisit = 8;
  using Group = std::array<uint64_t, kDrawsForAVisit>;

  // Without `keyed`, each visit is the last of its eight, and they go in the order of the slots.
  ShuffleSlots(uint64_t size, Random random, bool keyed)
      : size_(size), random_(random), keyed_(keyed), visits_(size, random.child(UINT64_MAX)) {}

  // The slots of the draws from `number * kDrawsForAVisit` on. Draw 0 is for the first input that
  // finds the pool full.
  Group group(uint64_t number) const {
    Group slots;
    const uint64_t first_input = size_ + number * kDrawsForAVisit;
    for (size_t i = 0; i < slots.size(); ++i)
      slots[i] = random_.child(first_input + i).below(size_);
    const uint64_t visit = number % size_;
    if (keyed_) {
      slots[random_.child(visit).below(kDrawsForAVisit)] = visits_(visit);
    } else {
      slots.back() = visit;
    }
    return slots;
  }

 private:
  uint64_t size_;
  Random random_;
  bool keyed_;
  Permutation visits_;
};

}  // namespace feedline
