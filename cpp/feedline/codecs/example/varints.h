// Runs of packed varints, which is what token ids are stored as.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "feedline/memory/bytes.h"

namespace feedline {

inline constexpr uint64_t kHighBits = 0x8080808080808080;

// Clears what follows the varint with which a word begins, or each word in a vector.
template <class Words>
void trim_to_varints(Words& words) {
  const Words ends = ~words & kHighBits;
  words &= ends ^ (ends - 1);
}

// Turns such trimmed words into their values.
template <class Words>
void join_varints(Words& words) {
  words = (words & 0x007f007f007f007f) | (words & 0x7f007f007f007f00) >> 1;
  words = (words & 0x00003fff00003fff) | (words & 0x3fff00003fff0000) >> 2;
  words = (words & 0x0fffffff) | (words & 0x0fffffff00000000) >> 4;
}

inline uint64_t join_varint(uint64_t word) {
  join_varints(word);
  return word;
}

// Both reject a run that is malformed.
size_t count_varints(std::string_view run);

// Returns how many values the run holds, even if they do not all fit. It may overwrite all of
// `out`, also past the last value, and is fastest with 64 places to spare.
size_t decode_varints(std::string_view run, std::span<int64_t> out);

inline size_t varint_size(uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }

// Needs room for 10 bytes, and returns the end of the number.
inline char* write_varint(char* to, uint64_t value) {
  if (value < uint64_t{1} << 28) {  // without a branch on the length, which is unpredictable
    const size_t size = varint_size(value);
    value = (value & 0x3fff) | (value & 0xfffc000) << 2;
    value = (value & 0x007f007f) | (value & 0x3f803f80) << 1;
    store(to, static_cast<uint32_t>(value | 0x808080 >> (32 - 8 * size)));
    return to + size;
  }
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  return to;
}

// Needs room for 10 bytes a value, and returns the end of the run.
char* encode_varints(std::span<const int64_t> values, char* to);

}  // namespace feedline
