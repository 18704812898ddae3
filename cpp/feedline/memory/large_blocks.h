// The block cache's side for blocks of more than `kLargestSmallBlock`.
#pragma once

#include <cstdint>

#include "feedline/memory/size_class.h"

namespace feedline {

// Throws std::bad_alloc.
void* take_large_block(SizeClass kind);
void put_large_block(SizeClass kind, void* block) noexcept;

// Idle blocks may take `allowance` bytes, within bounds. It frees those that are too many.
void limit_idle_large_blocks(int64_t allowance) noexcept;

void trim_large_blocks();

}  // namespace feedline
