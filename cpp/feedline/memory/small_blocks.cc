#include "feedline/memory/small_blocks.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <utility>
#include <vector>

namespace feedline {
namespace {

constexpr size_t kSmallClasses = size_class(kLargestSmallBlock).index + 1;
constexpr size_t kMostBytesInAThread = size_t{192} << 10;
constexpr size_t kPrefetchedBytes = 4096;  // of a thread's next block
constexpr size_t kMagazine = 32;           // most blocks that change hands under one lock

// The shelves together may always hold the least. Beyond that they may take a part of the
// allowance, but each needs no more than the records of a large batch.
constexpr size_t kLeastOnAllShelves = size_t{16} << 20;
constexpr size_t kMostOnAShelf = size_t{8} << 20;
constexpr int64_t kAllowanceDivisor = 16;

size_t magazine_size(SizeClass kind) {
  constexpr size_t kMostBytes = size_t{64} << 10;
  return kind.size <= kMostBytes / kMagazine ? kMagazine : kMostBytes / std::bit_ceil(kind.size);
}

// Where the size allows, a block starts a cache line. A record's handle then has one to itself.
void* new_block(SizeClass kind) {
  return checked_allocation(kind.size % 64 == 0 && kind.size >= 512
                                ? std::aligned_alloc(64, kind.size)
                                : std::malloc(kind.size));
}

// The idle blocks beyond those that threads keep to themselves. A thread puts blocks on its own
// shelf, and looks there first. So its lock is seldom wanted by another, and the blocks that it
// gets are those in its own core's cache.
class Shelves {
 public:
  // Never destroyed: threads may free blocks while the process exits.
  static Shelves& get() {
    static Shelves* const shelves = [] {
      pthread_atfork([] { get().lock_all(); }, [] { get().unlock_all(); },
                     [] { get().unlock_all(); });
      alignas(Shelves) static char storage[sizeof(Shelves)];
      return new (storage) Shelves;
    }();
    return *shelves;
  }

  // Returns the shelf for a new thread.
  size_t join() noexcept {
    const auto shelf =
        std::ranges::min_element(shelves_, {}, [](const Shelf& one) { return one.users.load(); });
    if (shelf->users++ == 0) ++in_use_;
    return shelf - shelves_.begin();
  }

  void leave(size_t own) noexcept {
    if (--shelves_[own].users > 0) return;
    --in_use_;
    shelves_[own].clear();
  }

  // Moves up to a magazine of blocks to `out`, and returns how many.
  size_t take(size_t own, SizeClass kind, void** out) {
    for (size_t i = 0; i < shelves_.size(); ++i) {
      Shelf& shelf = shelves_[(own + i) % shelves_.size()];
      if (!shelf.has[kind.index].load(std::memory_order_relaxed)) continue;
      const std::lock_guard lock(shelf.mutex);
      std::vector<void*>& idle = shelf.idle[kind.index];
      const size_t count = std::min(idle.size(), magazine_size(kind));
      std::copy_n(idle.data() + idle.size() - count, count, out);
      idle.resize(idle.size() - count);
      shelf.bytes -= count * kind.size;
      if (idle.empty()) shelf.has[kind.index].store(false, std::memory_order_relaxed);
      if (count > 0) return count;
    }
    return 0;
  }

  void put(size_t own, SizeClass kind, void** blocks, size_t count) noexcept {
    Shelf& shelf = shelves_[own];
    const std::lock_guard lock(shelf.mutex);
    // Starting afresh also clears out the classes that are no longer in use.
    if (is_too_much(shelf.bytes)) shelf.free_blocks();
    try {
      shelf.idle[kind.index].insert(shelf.idle[kind.index].end(), blocks, blocks + count);
      shelf.bytes += count * kind.size;
      shelf.has[kind.index].store(true, std::memory_order_relaxed);
    } catch (const std::bad_alloc&) {
      std::for_each_n(blocks, count, std::free);
    }
  }

  void set_allowance(int64_t bytes) noexcept {
    // Rounded, so that all threads can keep it in their caches.
    const size_t most =
        std::max(kLeastOnAllShelves,
                 std::bit_floor<size_t>(std::max<int64_t>(bytes, 0) / kAllowanceDivisor));
    if (most != most_bytes_.load(std::memory_order_relaxed)) most_bytes_ = most;
  }

  void trim() {
    for (Shelf& shelf : shelves_) shelf.clear();
  }

 private:
  struct alignas(64) Shelf {
    void clear() {
      const std::lock_guard lock(mutex);
      free_blocks();
    }

    // Under the lock.
    void free_blocks() {
      for (size_t kind = 0; kind < kSmallClasses; ++kind) {
        std::ranges::for_each(idle[kind], std::free);
        idle[kind].clear();
        has[kind].store(false, std::memory_order_relaxed);
      }
      bytes = 0;
    }

    std::atomic<size_t> users = 0;
    std::array<std::atomic<bool>, kSmallClasses> has = {};  // a hint, which needs no lock
    std::mutex mutex;                                       // guards all below
    std::array<std::vector<void*>, kSmallClasses> idle;
    size_t bytes = 0;
  };

  bool is_too_much(size_t shelf_bytes) const {
    return shelf_bytes > kMostOnAShelf || shelf_bytes * in_use_ > most_bytes_;
  }

  void lock_all() {
    for (Shelf& shelf : shelves_) shelf.mutex.lock();
  }
  void unlock_all() {
    for (Shelf& shelf : shelves_) shelf.mutex.unlock();
  }

  std::atomic<size_t> in_use_ = 0;  // shelves that have users
  std::atomic<size_t> most_bytes_ = kLeastOnAllShelves;
  std::array<Shelf, 32> shelves_;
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
    Shelves::get().leave(shelf_);
  }

  void* take(SizeClass kind) {
    Stack& stack = stacks_[kind.index];
    if (stack.count == 0) {
      if (bytes_ > kMostBytesInAThread) shed_largest();
      stack.count = Shelves::get().take(shelf_, kind, stack.blocks.data());
      if (stack.count == 0) return new_block(kind);
      stack.block_size = kind.size;
      bytes_ += stack.count * kind.size;
    }
    bytes_ -= kind.size;
    void* block = stack.blocks[--stack.count];
    // The next was last used on another core; asking for it now hides the wait.
    for (size_t at = 0; stack.count > 0 && at < std::min(kind.size, kPrefetchedBytes); at += 64) {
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
    Shelves::get().put(shelf_, size_class(stack.block_size), &stack.blocks[stack.count], count);
  }

  // Keeps the blocks of the smallest classes, which are used most and hold little.
  void shed_largest() {
    for (size_t i = stacks_.size(); i-- > 0 && bytes_ > kMostBytesInAThread / 2;) {
      if (stacks_[i].count > 0) hand_over(stacks_[i], stacks_[i].count);
    }
  }

  static inline thread_local ThreadCache* current = nullptr;
  const size_t shelf_ = Shelves::get().join();
  std::array<Stack, kSmallClasses> stacks_;
  size_t bytes_ = 0;
};

}  // namespace

void* take_small_block(SizeClass kind) {
  ThreadCache* cache = ThreadCache::get();
  return cache != nullptr ? cache->take(kind) : new_block(kind);
}

void put_small_block(SizeClass kind, void* block) noexcept {
  if (ThreadCache* cache = ThreadCache::get()) return cache->put(kind, block);
  std::free(block);
}

void limit_idle_small_blocks(int64_t allowance) noexcept {
  Shelves::get().set_allowance(allowance);
}

void trim_small_blocks() { Shelves::get().trim(); }

}  // namespace feedline
