// The 32-bit hash of MurmurHash3, as scikit-learn has it. Models depend on it, so it must never
// change.
#pragma once

#include <bit>
#include <string_view>

#include "feedline/memory/bytes.h"

namespace feedline {

inline uint32_t murmur3(std::string_view text, uint32_t seed) {
  const auto mixed = [](uint32_t word) { return std::rotl(word * 0xcc9e2d51, 15) * 0x1b873593; };
  uint32_t hash = seed;
  size_t at = 0;
  for (; at + 4 <= text.size(); at += 4)
    hash = std::rotl(hash ^ mixed(load<uint32_t>(&text[at])), 13) * 5 + 0xe6546b64;
  uint32_t tail = 0;
  for (size_t i = text.size(); i > at; --i) tail = tail << 8 | static_cast<uint8_t>(text[i - 1]);
  hash ^= mixed(tail) ^ static_cast<uint32_t>(text.size());
  hash = (hash ^ hash >> 16) * 0x85ebca6b;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35;
  return hash ^ hash >> 16;
}

}  // namespace feedline
