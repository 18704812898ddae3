// A random order of [0, size) that needs no memory and can be entered anywhere.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "feedline/base/random.h"

namespace feedline {

// A Feistel network over the smallest square that holds `size`; a result outside is fed back in.
class Permutation {
 public:
  Permutation(uint64_t size, Random random) : size_(size) {
    side_ = std::max<uint64_t>(static_cast<uint64_t>(std::sqrt(static_cast<double>(size))), 4);
    while (side_ * side_ < size) ++side_;
    // On a small square each round has few outcomes, so it takes more of them to mix.
    rounds_ = side_ < 64 ? keys_.size() : 4;
    for (uint64_t& key : keys_) key = random.bits();
  }

  uint64_t operator()(uint64_t index) const {
    uint64_t left = index / side_;
    uint64_t right = index % side_;
    do {
      for (size_t round = 0; round < rounds_; round += 2) {
        left = shifted(left, right + keys_[round]);
        right = shifted(right, left + keys_[round + 1]);
      }
      index = left * side_ + right;
    } while (index >= size_);
    return index;
  }

 private:
  uint64_t shifted(uint64_t half, uint64_t other) const {
    half += scale_below(scramble(other), side_);
    return std::min(half, half - side_);
  }

  uint64_t size_;
  uint64_t side_;
  size_t rounds_;
  std::array<uint64_t, 16> keys_ = {};
};

}  // namespace feedline
