// The sizes that blocks of memory come in.
#pragma once

#include <bit>
#include <cstddef>
#include <new>

namespace feedline {

inline constexpr size_t kLargestSmallBlock = size_t{32} << 10;

struct SizeClass {
  size_t index;
  size_t size;
};

// Eight classes for each doubling, so a block is at most an eighth larger than asked.
constexpr SizeClass size_class(size_t size) {
  const size_t shift = std::bit_width((size - 1) | 255) - 4;
  const size_t steps = ((size - 1) >> shift) + 1;
  return {(shift - 4) * 8 + steps - 1, steps << shift};
}

inline void* checked_allocation(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

}  // namespace feedline
