// Runs of packed varints, which is what token ids are stored as.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace feedline {

inline constexpr uint64_t kHighBits = 0x8080808080808080;

// The value of the varint in the low bytes of `word`, whose other bytes must be 0.
inline uint64_t join_varint(uint64_t word) {
  word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
  word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
  return (word & 0x0fffffff) | (word & 0x0fffffff00000000) >> 4;
}

// Both reject a run that is malformed.
size_t count_varints(std::string_view run);

// Returns how many values the run holds, even if they do not all fit. It may overwrite all of
// `out`, also past the last value, and is fastest with 64 places to spare.
size_t decode_varints(std::string_view run, std::span<int64_t> out);

}  // namespace feedline
