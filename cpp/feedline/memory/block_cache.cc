#include "feedline/memory/block_cache.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "feedline/memory/mapped_blocks.h"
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

// Idle large blocks may take what the feeds' budgets leave, but within these bounds.
constexpr int64_t kLeastIdleLargeBytes = int64_t{8} << 20;
constexpr int64_t kMostIdleLargeBytes = int64_t{1} << 30;
constexpr size_t kMostLarge = 256;
constexpr uint64_t kLargePatience = 512;  // frees that an idle large block outlives
constexpr size_t kLargeLead = 64 - kBlockHeader;

// Blocks of this size get huge pages. They are mapped apart, because the advice would outlast them
// in malloc's arenas, where each small allocation could then cost a huge page.
constexpr size_t kSmallestMapped = size_t{4} << 20;

void* new_large(size_t size) {
  if (size < kSmallestMapped)
    return static_cast<char*>(checked_allocation(std::aligned_alloc(64, size + 64))) + kLargeLead;
  return static_cast<char*>(map_block(size + 64)) + kLargeLead;
}

void delete_large(void* block, size_t size) {
  void* start = static_cast<char*>(block) - kLargeLead;
  if (size >= kSmallestMapped) return unmap_block(start);
  drop_pages(block, size);
  std::free(start);
}

// The idle large blocks, which all threads share. Giving a block to it never throws.
class Depot {
 public:
  // Never destroyed: threads may free blocks while the process exits.
  static Depot& get() {
    static Depot* const depot = [] {
      pthread_atfork([] { get().mutex_.lock(); }, [] { get().mutex_.unlock(); },
                     [] { get().mutex_.unlock(); });
      alignas(Depot) static char storage[sizeof(Depot)];
      return new (storage) Depot;
    }();
    return *depot;
  }

  void* take_large(size_t size) {
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(large_.rbegin(), large_.rend(),
                                    [size](const Large& idle) { return idle.size == size; });
    if (found == large_.rend()) return nullptr;
    void* block = found->block;
    large_bytes_ -= size;
    large_.erase(std::next(found).base());
    return block;
  }

  void put_large(void* block, size_t size) noexcept {
    std::unique_lock lock(mutex_);
    try {
      large_.push_back({block, size, ++large_frees_});
    } catch (const std::bad_alloc&) {
      lock.unlock();
      return delete_large(block, size);
    }
    large_bytes_ += size;
    evict_large(lock);
  }

  void adjust_allowance(int budgets, int64_t change) noexcept {
    if (budgets != 0) budgets_ += budgets;
    limit_idle_small_blocks(allowance_ += change);
    if (large_bytes_ <= most_large_bytes()) return;
    std::unique_lock lock(mutex_);
    evict_large(lock);
  }

  void trim() {
    std::unique_lock lock(mutex_);
    const std::vector<Large> dropped = std::exchange(large_, {});
    large_bytes_ = 0;
    lock.unlock();
    for (const Large& idle : dropped) delete_large(idle.block, idle.size);
  }

 private:
  struct Large {
    void* block;
    size_t size;
    uint64_t freed_at;
  };

  size_t most_large_bytes() const {
    if (budgets_ == 0) return kMostIdleLargeBytes;
    return std::clamp(allowance_.load(), kLeastIdleLargeBytes, kMostIdleLargeBytes);
  }

  void evict_large(std::unique_lock<std::mutex>& lock) {
    while (!large_.empty() && (large_bytes_ > most_large_bytes() || large_.size() > kMostLarge ||
                               large_frees_ - large_.front().freed_at >= kLargePatience)) {
      const Large oldest = large_.front();
      large_.erase(large_.begin());
      large_bytes_ -= oldest.size;
      lock.unlock();
      delete_large(oldest.block, oldest.size);
      lock.lock();
    }
  }

  std::atomic<int> budgets_ = 0;
  std::atomic<int64_t> allowance_ = 0;

  std::mutex mutex_;                     // guards all below
  std::vector<Large> large_;             // oldest first
  std::atomic<size_t> large_bytes_ = 0;  // may also be read without the lock
  uint64_t large_frees_ = 0;
};

}  // namespace

void* allocate_block(size_t size) {
  if (size > kLargestSmallBlock) TaskMemory::charge(size_class(size).size);
  if (!kRecycle) return checked_allocation(std::malloc(size));
  const SizeClass kind = size_class(size);
  if (size <= kLargestSmallBlock) return take_small_block(kind);
  void* block = Depot::get().take_large(kind.size);
  return block != nullptr ? block : new_large(kind.size);
}

void free_block(void* block, size_t size) noexcept {
  if (kRecycle && size > kLargestSmallBlock) {
    Depot::get().put_large(block, size_class(size).size);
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
  Depot::get().trim();
}

void join_idle_allowance(int64_t bytes) noexcept { Depot::get().adjust_allowance(1, bytes); }

void adjust_idle_allowance(int64_t change) noexcept { Depot::get().adjust_allowance(0, change); }

void leave_idle_allowance(int64_t bytes) noexcept { Depot::get().adjust_allowance(-1, -bytes); }

}  // namespace feedline
