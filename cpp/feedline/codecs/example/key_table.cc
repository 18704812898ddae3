#include "feedline/codecs/example/key_table.h"

#include "feedline/base/random.h"

namespace feedline {

KeyTable::KeyTable(std::vector<std::string> keys)
    : keys_(std::move(keys)), shift_(std::countl_zero(4 * keys_.size() + 1)) {
  // A second probe is a mispredicted branch, so a few tries at a table without any pay off.
  constexpr int kTries = 32;
  Random random;
  uint64_t best = 1;
  size_t fewest = SIZE_MAX;
  for (int attempt = 0; attempt < kTries && fewest > 0; ++attempt) {
    const uint64_t multiplier = random.bits() | 1;
    if (const size_t displaced = fill(multiplier); displaced < fewest) {
      fewest = displaced;
      best = multiplier;
    }
  }
  if (best != multiplier_) fill(best);
}

size_t KeyTable::fill(uint64_t multiplier) {
  multiplier_ = multiplier;
  slots_.assign((size_t{1} << (64 - shift_)) + keys_.size(), Slot());
  size_t displaced = 0;
  for (uint32_t index = 0; index < keys_.size(); ++index) {
    const std::string& key = keys_[index];
    const Slot filled = {head_of(key), tail_of(key), key.size(), index};
    Slot* slot = &slots_[home(key, filled.head, filled.tail)];
    if (slot->index != kAbsent) ++displaced;
    while (slot->index != kAbsent) ++slot;
    *slot = filled;
  }
  return displaced;
}

}  // namespace feedline
