// Recycles memory blocks between threads.
//
// Records are allocated on one thread and freed on another, millions of times a second, which is
// malloc's worst case; and a batch in fresh pages costs more in faults than in copying. So freed
// blocks are kept, within bounds, for the next request of their size class.
#pragma once

#include <cstddef>
#include <cstdint>

namespace feedline {

// Room at the start of every block for its owner's bookkeeping. In blocks of more than 32 KiB,
// what follows it is aligned to 64 bytes, as frameworks want of a batch; in others, to 16.
inline constexpr size_t kBlockHeader = 16;

// `size` includes the header. Throws std::bad_alloc. A large block is charged to the thread's
// `TaskMemory`, if it has one, and so may have to wait for room.
void* allocate_block(size_t size);

// From any thread, with the size that the block was allocated with.
void free_block(void* block, size_t size) noexcept;

// For large memory from malloc, just before it is freed: gives its whole pages back to the system.
// malloc would keep them, in an arena that other threads do not draw on.
void drop_pages(void* block, size_t size) noexcept;

// Gives the idle blocks back to the system.
void trim_block_cache();

// Idle blocks count against the feeds' memory limits. Each budget joins with its limit, adjusts the
// allowance by whatever it leases out or gets back, and leaves with its limit again.
void join_idle_allowance(int64_t bytes) noexcept;
void adjust_idle_allowance(int64_t change) noexcept;
void leave_idle_allowance(int64_t bytes) noexcept;

}  // namespace feedline
