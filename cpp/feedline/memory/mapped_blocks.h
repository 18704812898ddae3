// The largest blocks, which are mapped apart. A device's driver can pin one, and since blocks are
// recycled, later batches are then written straight into pinned memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace feedline {

// Throws std::bad_alloc.
void* map_block(size_t size);
// A block that is kept only becomes an orphan.
void unmap_block(void* start) noexcept;

// Keeps the block that `address` lies in from being unmapped, and gives its start and size. It
// gives nothing if there is none, or if that is kept already.
std::optional<std::pair<uintptr_t, size_t>> keep_block(uintptr_t address);
// These take the start of a block that is kept. An orphan is of no use to anybody.
bool is_orphan_block(uintptr_t start);
void let_go_of_block(uintptr_t start);

}  // namespace feedline
