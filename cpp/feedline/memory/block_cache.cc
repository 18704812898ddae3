#include "feedline/memory/block_cache.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "feedline/base/platform.h"
#include "feedline/memory/task_memory.h"

namespace feedline {
namespace {

// Recycling would hide use-after-free and overruns from AddressSanitizer.
#if defined(FEEDLINE_NO_BLOCK_CACHE)
constexpr bool kRecycle = false;
#else
constexpr bool kRecycle = true;
#endif

constexpr size_t kLargestSmall = size_t{32} << 10;
constexpr size_t kMostIdleSmallBytes = size_t{16} << 20;
constexpr size_t kMostBytesInAThread = size_t{192} << 10;
// Idle large blocks may take what the feeds' budgets leave, but within these bounds.
constexpr int64_t kLeastIdleLargeBytes = int64_t{8} << 20;
constexpr int64_t kMostIdleLargeBytes = int64_t{1} << 30;
constexpr size_t kMostLarge = 256;
constexpr uint64_t kLargePatience = 512;  // frees that an idle large block outlives
constexpr size_t kLargeLead = 64 - kBlockHeader;
constexpr size_t kMagazine = 32;  // most small blocks that change hands under one lock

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

constexpr size_t kSmallClasses = size_class(kLargestSmall).index + 1;

size_t magazine_size(SizeClass kind) {
  constexpr size_t kMostBytes = size_t{64} << 10;
  return kind.size <= kMostBytes / kMagazine ? kMagazine : kMostBytes / std::bit_ceil(kind.size);
}

void* checked(void* memory) {
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

// Gives the whole pages in a block back to the kernel.
void drop_pages(void* block, size_t size) {
  static const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t skip = std::min(page - reinterpret_cast<uintptr_t>(block) % page, size);
  madvise(static_cast<char*>(block) + skip, (size - skip) / page * page, MADV_DONTNEED);
}

// Blocks of this size get huge pages. They are mapped apart, because the advice would outlast them
// in malloc's arenas, where each small allocation could then cost a huge page.
constexpr size_t kSmallestMapped = size_t{4} << 20;

void* new_large(size_t size) {
  if (size < kSmallestMapped)
    return static_cast<char*>(checked(std::aligned_alloc(64, size + 64))) + kLargeLead;
  void* pages =
      mmap(nullptr, size + 64, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  prefer_huge_pages(pages, size + 64);
  return static_cast<char*>(pages) + kLargeLead;
}

void delete_large(void* block, size_t size) {
  void* start = static_cast<char*>(block) - kLargeLead;
  if (size >= kSmallestMapped) {
    munmap(start, size + 64);
    return;
  }
  drop_pages(block, size);  // malloc would keep them, in an arena that other threads do not draw on
  std::free(start);
}

// The idle blocks that all threads share. Giving a block to it never throws.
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

  // Moves up to a magazine of blocks to `out`, and returns how many.
  size_t take_small(SizeClass kind, void** out) {
    const std::lock_guard lock(mutex_);
    std::vector<void*>& idle = small_[kind.index];
    const size_t count = std::min(idle.size(), magazine_size(kind));
    std::copy_n(idle.data() + idle.size() - count, count, out);
    idle.resize(idle.size() - count);
    small_bytes_ -= count * kind.size;
    return count;
  }

  void put_small(SizeClass kind, void** blocks, size_t count) noexcept {
    const std::lock_guard lock(mutex_);
    // Starting afresh also clears out the classes that are no longer in use.
    if (small_bytes_ > kMostIdleSmallBytes) free_small();
    try {
      small_[kind.index].insert(small_[kind.index].end(), blocks, blocks + count);
      small_bytes_ += count * kind.size;
    } catch (const std::bad_alloc&) {
      std::for_each_n(blocks, count, std::free);
    }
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
      return delete_large(block, size);
    }
    large_bytes_ += size;
    evict_large(lock);
  }

  void adjust_allowance(int budgets, int64_t change) noexcept {
    if (budgets != 0) budgets_ += budgets;
    allowance_ += change;
    if (large_bytes_ <= most_large_bytes()) return;
    std::unique_lock lock(mutex_);
    evict_large(lock);
  }

  void trim() {
    const std::lock_guard lock(mutex_);
    free_small();
    for (const Large& idle : large_) delete_large(idle.block, idle.size);
    large_.clear();
    large_bytes_ = 0;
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

  void free_small() {
    for (std::vector<void*>& idle : small_) {
      for (void* block : idle) std::free(block);
      idle.clear();
    }
    small_bytes_ = 0;
  }

  std::atomic<int> budgets_ = 0;
  std::atomic<int64_t> allowance_ = 0;

  std::mutex mutex_;  // guards all below
  std::array<std::vector<void*>, kSmallClasses> small_;
  size_t small_bytes_ = 0;
  std::vector<Large> large_;             // oldest first
  std::atomic<size_t> large_bytes_ = 0;  // may also be read without the lock
  uint64_t large_frees_ = 0;
};

// One thread's small blocks, which it takes and returns without a lock.
class ThreadCache {
 public:
  // Null if there is no memory for one.
  // A key, unlike a thread_local object, may still be used by the thread's other destructors.
  static ThreadCache* get() noexcept {
    if (current == nullptr) [[unlikely]] {
      static const pthread_key_t key = [] {
        pthread_key_t created = {};
        pthread_key_create(&created, [](void*) { delete std::exchange(current, nullptr); });
        return created;
      }();
      current = new (std::nothrow) ThreadCache;
      pthread_setspecific(key, current);
    }
    return current;
  }

  ~ThreadCache() {
    for (Stack& stack : stacks_) std::for_each_n(stack.blocks.data(), stack.count, std::free);
  }

  void* take(SizeClass kind) {
    Stack& stack = stacks_[kind.index];
    if (stack.count == 0) {
      if (bytes_ > kMostBytesInAThread) shed_largest();
      stack.count = Depot::get().take_small(kind, stack.blocks.data());
      if (stack.count == 0) return checked(std::malloc(kind.size));
      stack.block_size = kind.size;
      bytes_ += stack.count * kind.size;
    }
    bytes_ -= kind.size;
    void* block = stack.blocks[--stack.count];
    // The next was last used on another core; asking for it now hides the wait.
    for (size_t at = 0; stack.count > 0 && at < std::min<size_t>(kind.size, 4096); at += 64) {
      __builtin_prefetch(static_cast<char*>(stack.blocks[stack.count - 1]) + at, /*write=*/1);
    }
    return block;
  }

  void put(SizeClass kind, void* block) noexcept {
    if (bytes_ > kMostBytesInAThread) shed_largest();
    Stack& stack = stacks_[kind.index];
    stack.block_size = kind.size;
    if (const size_t magazine = magazine_size(kind); stack.count == 2 * magazine) {
      hand_over(stack, magazine);
    }
    stack.blocks[stack.count++] = block;
    bytes_ += kind.size;
  }

 private:
  struct Stack {
    size_t count = 0;
    size_t block_size = 0;
    std::array<void*, 2 * kMagazine> blocks;
  };

  void hand_over(Stack& stack, size_t count) {
    stack.count -= count;
    bytes_ -= count * stack.block_size;
    Depot::get().put_small(size_class(stack.block_size), &stack.blocks[stack.count], count);
  }

  // Keeps the blocks of the smallest classes, which are used most and hold little.
  void shed_largest() {
    for (size_t i = stacks_.size(); i-- > 0 && bytes_ > kMostBytesInAThread / 2;) {
      if (stacks_[i].count > 0) hand_over(stacks_[i], stacks_[i].count);
    }
  }

  static inline thread_local ThreadCache* current = nullptr;
  std::array<Stack, kSmallClasses> stacks_;
  size_t bytes_ = 0;
};

}  // namespace

void* allocate_block(size_t size) {
  if (size > kLargestSmall) TaskMemory::charge(size_class(size).size);
  if (!kRecycle) return checked(std::malloc(size));
  const SizeClass kind = size_class(size);
  if (size <= kLargestSmall) {
    ThreadCache* cache = ThreadCache::get();
    return cache != nullptr ? cache->take(kind) : checked(std::malloc(kind.size));
  }
  void* block = Depot::get().take_large(kind.size);
  return block != nullptr ? block : new_large(kind.size);
}

void free_block(void* block, size_t size) noexcept {
  if (kRecycle && size > kLargestSmall) {
    Depot::get().put_large(block, size_class(size).size);
  } else if (ThreadCache* cache = kRecycle ? ThreadCache::get() : nullptr) {
    cache->put(size_class(size), block);
  } else {
    std::free(block);
  }
  // Only now, or a task that waits for this room would add its block to one that is still here.
  if (size > kLargestSmall) TaskMemory::discharge(size_class(size).size);
}

void trim_block_cache() { Depot::get().trim(); }

void join_idle_allowance(int64_t bytes) noexcept { Depot::get().adjust_allowance(1, bytes); }

void adjust_idle_allowance(int64_t change) noexcept { Depot::get().adjust_allowance(0, change); }

void leave_idle_allowance(int64_t bytes) noexcept { Depot::get().adjust_allowance(-1, -bytes); }

}  // namespace feedline
