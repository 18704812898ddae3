// Finds a feature by its key in a few cycles, in whatever order the records list them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "feedline/memory/bytes.h"

namespace feedline {

class KeyTable {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  // The keys must differ.
  explicit KeyTable(std::vector<std::string> keys);

  // The key's place in the constructor's list.
  uint32_t find(std::string_view key) const { return find(key, head_of(key)); }

  // Faster, where 8 bytes can be read from the key's start however short it is.
  uint32_t find_padded(std::string_view key) const {
    const uint64_t word = load<uint64_t>(key.data());
    return find(key, key.size() < 8 ? word & ((uint64_t{1} << (8 * key.size())) - 1) : word);
  }

 private:
  // With the size, the first and the last 8 bytes identify any key of up to 16.
  struct Slot {
    uint64_t head = 0;
    uint64_t tail = 0;
    size_t size = 0;
    uint32_t index = kAbsent;
  };

  static uint64_t head_of(std::string_view key) {
    uint64_t head = 0;
    key.copy(reinterpret_cast<char*>(&head), 8);
    return head;
  }
  static uint64_t tail_of(std::string_view key) {
    return key.size() > 8 ? load<uint64_t>(key.data() + key.size() - 8) : 0;
  }

  size_t home(std::string_view key, uint64_t head, uint64_t tail) const {
    uint64_t hash = head + std::rotl(tail, 29);
    for (size_t at = 8; at + 8 < key.size(); at += 8) {
      hash = std::rotl(hash * multiplier_, 29) + load<uint64_t>(key.data() + at);
    }
    return (hash * multiplier_) >> shift_;
  }

  uint32_t find(std::string_view key, uint64_t head) const {
    const uint64_t tail = tail_of(key);
    for (const Slot* slot = &slots_[home(key, head, tail)];; ++slot) {
      const bool alike =
          ((slot->head ^ head) | (slot->tail ^ tail) | (slot->size ^ key.size())) == 0;
      if (alike && (key.size() <= 16 || keys_[slot->index] == key)) return slot->index;
      if (slot->index == kAbsent) return kAbsent;
    }
  }

  // Fills the slots for one multiplier, and returns how many keys are not in their first.
  size_t fill(uint64_t multiplier);

  std::vector<std::string> keys_;
  std::vector<Slot> slots_;  // probed linearly, with room at the end in place of wrapping round
  uint64_t multiplier_ = 1;
  int shift_;
};

}  // namespace feedline
