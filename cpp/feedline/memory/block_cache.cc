#include "feedline/memory/block_cache.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>

#include "feedline/memory/large_blocks.h"
#include "feedline/memory/small_blocks.h"
#include "feedline/memory/task_memory.h"

namespace feedline {
namespace {

// Recycling would hide use-after-free and overruns from AddressSanitizer.
#if defined(FEEDLINE_NO_BLOCK_CACHE)
constexpr bool kRecycle = false;
#else
constexpr bool kRecycle = true;
#endif

std::atomic<int> budget_count = 0;
std::atomic<int64_t> idle_allowance = 0;  // what their leases leave

void adjust_allowance(int budgets, int64_t change) noexcept {
  if (budgets != 0) budget_count += budgets;
  const int64_t allowance = idle_allowance += change;
  limit_idle_small_blocks(allowance);
  limit_idle_large_blocks(budget_count == 0 ? INT64_MAX : allowance);
}

}  // namespace

void* allocate_block(size_t size) {
  if (size > kLargestSmallBlock) TaskMemory::charge(size_class(size).size);
  if (!kRecycle) return checked_allocation(std::malloc(size));
  const SizeClass kind = size_class(size);
  return size <= kLargestSmallBlock ? take_small_block(kind) : take_large_block(kind);
}

void free_block(void* block, size_t size) noexcept {
  if (kRecycle && size > kLargestSmallBlock) {
    put_large_block(size_class(size), block);
  } else if (kRecycle) {
    put_small_block(size_class(size), block);
  } else {
    std::free(block);
  }
  // Only now, or a task that waits for this room would add its block to one that is still here.
  if (size > kLargestSmallBlock) TaskMemory::discharge(size_class(size).size);
}

void drop_pages(void* block, size_t size) noexcept {
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t skip = std::min(page - reinterpret_cast<uintptr_t>(block) % page, size);
  madvise(static_cast<char*>(block) + skip, (size - skip) / page * page, MADV_DONTNEED);
}

void trim_block_cache() {
  trim_small_blocks();
  trim_large_blocks();
}

void join_idle_allowance(int64_t bytes) noexcept { adjust_allowance(1, bytes); }

void adjust_idle_allowance(int64_t change) noexcept { adjust_allowance(0, change); }

void leave_idle_allowance(int64_t bytes) noexcept { adjust_allowance(-1, -bytes); }

}  // namespace feedline
