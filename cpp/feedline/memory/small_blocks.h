// The part of the block cache that is for records and other small things; see block_cache.h.
#pragma once

#include <cstdint>

#include "feedline/memory/size_class.h"

namespace feedline {

// Both may be called on any thread. The first throws std::bad_alloc.
void* take_small_block(SizeClass kind);
void put_small_block(SizeClass kind, void* block) noexcept;

// Tells how many bytes the feeds' budgets have to spare.
void limit_idle_small_blocks(int64_t allowance) noexcept;

// Frees the idle blocks, but for the few that each thread keeps.
void trim_small_blocks();

}  // namespace feedline
