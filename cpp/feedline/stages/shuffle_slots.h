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
  static constexpr size_t kBlock = 4 * kDrawsForAVisit;
  using Block = std::array<uint64_t, kBlock>;

  // Without `keyed`, each visit is the last of its eight, and they go in the order of the slots.
  ShuffleSlots(uint64_t size, Random random, bool keyed)
      : size_(size), random_(random), keyed_(keyed), visits_(size, random.child(UINT64_MAX)) {}

  // The slots of the draws from `number * kBlock` on. Draw 0 is for the first input that finds the
  // pool full. Many are worked out at once, since the CPU can then overlap them.
  void fill(uint64_t number, Block& slots) const {
    const Random random = random_;
    const uint64_t size = size_;
    for (size_t i = 0; i < kBlock; ++i)
      slots[i] = random.child(size + number * kBlock + i).below(size);
    uint64_t visit = number * (kBlock / kDrawsForAVisit) % size;
    for (size_t first = 0; first < kBlock; first += kDrawsForAVisit) {
      if (keyed_) {
        slots[first + random.child(visit).below(kDrawsForAVisit)] = visits_(visit);
      } else {
        slots[first + kDrawsForAVisit - 1] = visit;
      }
      if (++visit == size) visit = 0;
    }
  }

 private:
  uint64_t size_;
  Random random_;
  bool keyed_;
  Permutation visits_;
};

}  // namespace feedline
