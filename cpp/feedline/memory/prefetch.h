// Copying rows that lie anywhere in memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>

namespace feedline {

// How many rows of this size a copy should look ahead.
inline size_t rows_to_prefetch(size_t row_bytes) {
  return std::clamp<size_t>(4096 / (row_bytes + 1), 1, 16);
}

// Copies a row, and meanwhile asks line by line for as much of a `later` one.
inline void copy_and_prefetch(const char* from, size_t size, char* to, const char* later) {
  constexpr size_t kLine = 64;
  constexpr size_t kLongestPrefetched = 16 << 10;  // the CPU follows a longer row by itself
  size_t at = 0;
  for (; size <= kLongestPrefetched && at + kLine <= size; at += kLine) {
    __builtin_prefetch(later + at);
    std::memcpy(to + at, from + at, kLine);
  }
  __builtin_prefetch(later + at);
  std::copy(from + at, from + size, to + at);
}

}  // namespace feedline
