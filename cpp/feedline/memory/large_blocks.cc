#include "feedline/memory/large_blocks.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <vector>

#include "feedline/memory/block_cache.h"
#include "feedline/memory/mapped_blocks.h"

namespace feedline {
namespace {

constexpr int64_t kLeastIdleLargeBytes = int64_t{8} << 20;
constexpr int64_t kMostIdleLargeBytes = int64_t{1} << 30;
constexpr size_t kMostInADepot = 256;
constexpr uint64_t kLargePatience = 512;  // frees into its depot that an idle block outlives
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

struct IdleBlock {
  void* block;
  SizeClass kind;
  uint64_t freed_at = 0;
};

// The idle blocks that one thread has freed. Safe on any number of threads.
class alignas(64) Depot {
 public:
  // Null if it has none. That seldom takes the lock.
  void* take(SizeClass kind) {
    if (count_of(kind).load(std::memory_order_relaxed) == 0) return nullptr;
    const std::lock_guard lock(mutex_);
    const auto found = std::find_if(idle_.rbegin(), idle_.rend(), [&](const IdleBlock& one) {
      return one.kind.size == kind.size;
    });
    return found == idle_.rend() ? nullptr : remove(std::next(found).base()).block;
  }

  // Gives up a block in return, if it has too many or one has been idle for too long.
  std::optional<IdleBlock> put(IdleBlock idle) noexcept {
    const std::lock_guard lock(mutex_);
    idle.freed_at = ++frees_;
    try {
      idle_.push_back(idle);
    } catch (const std::bad_alloc&) {
      return idle;
    }
    ++count_of(idle.kind);
    is_empty_ = false;
    const bool is_stale = frees_ - idle_.front().freed_at >= kLargePatience;
    if (idle_.size() <= kMostInADepot && !is_stale) return std::nullopt;
    return remove(idle_.begin());
  }

  std::optional<IdleBlock> take_oldest() noexcept {
    if (is_empty_) return std::nullopt;
    const std::lock_guard lock(mutex_);
    return idle_.empty() ? std::nullopt : std::optional(remove(idle_.begin()));
  }

 private:
  std::atomic<uint16_t>& count_of(SizeClass kind) { return counts_[kind.index % counts_.size()]; }

  IdleBlock remove(std::vector<IdleBlock>::iterator place) {
    const IdleBlock idle = *place;
    idle_.erase(place);
    --count_of(idle.kind);
    is_empty_ = idle_.empty();
    return idle;
  }

  // These two may be read without the lock.
  std::array<std::atomic<uint16_t>, 128> counts_ = {};  // by class
  std::atomic<bool> is_empty_ = true;

  std::mutex mutex_;             // guards all below
  std::vector<IdleBlock> idle_;  // oldest first
  uint64_t frees_ = 0;
};

// A thread puts blocks into its own depot, and looks there first. So a decoder's scratch memory
// stays with its core, under a lock that others want only for what is freed on another thread than
// made it, such as a record or a batch.
class Depots {
 public:
  // Never destroyed: threads may free blocks while the process exits.
  static Depots& get() {
    static Depots* const depots = [] {
      // A forked child starts with none, since another thread may have held any of the locks.
      pthread_atfork(nullptr, nullptr, [] { new (&get()) Depots; });
      alignas(Depots) static char storage[sizeof(Depots)];
      return new (storage) Depots;
    }();
    return *depots;
  }

  void* take(SizeClass kind) {
    const size_t first = own();
    for (size_t i = 0, count = in_use(); i < count; ++i) {
      if (void* block = depots_[(first + i) % count].take(kind)) {
        bytes_ -= kind.size;
        return block;
      }
    }
    return nullptr;
  }

  void put(SizeClass kind, void* block) noexcept {
    bytes_ += kind.size;
    discard(depots_[own()].put({block, kind}));
    evict_beyond(most_bytes_);
  }

  void set_allowance(int64_t bytes) noexcept {
    const size_t most = std::clamp(bytes, kLeastIdleLargeBytes, kMostIdleLargeBytes);
    if (most != most_bytes_) most_bytes_ = most;
    evict_beyond(most);
  }

  // The depots lose their oldest blocks in turn, so that those of idle threads empty first.
  void evict_beyond(size_t most) noexcept {
    for (size_t empty = 0; bytes_ > most && empty < in_use();) {
      const size_t first = next_to_evict_++;
      for (empty = 0; empty < in_use(); ++empty) {
        if (discard(depots_[(first + empty) % in_use()].take_oldest())) break;
      }
    }
  }

 private:
  size_t in_use() const { return std::min(threads_.load(), depots_.size()); }

  // Threads that begin together get different ones.
  size_t own() noexcept {
    thread_local size_t number = SIZE_MAX;
    if (number >= threads_) number = threads_++;  // for the first time, or after a fork
    return number % depots_.size();
  }

  bool discard(const std::optional<IdleBlock>& idle) noexcept {
    if (!idle) return false;
    bytes_ -= idle->kind.size;
    delete_large(idle->block, idle->kind.size);
    return true;
  }

  std::atomic<size_t> threads_ = 0;  // that have ever had one
  std::atomic<size_t> most_bytes_ = kMostIdleLargeBytes;
  alignas(64) std::atomic<size_t> bytes_ = 0;
  std::atomic<size_t> next_to_evict_ = 0;
  std::array<Depot, 128> depots_;
};

}  // namespace

void* take_large_block(SizeClass kind) {
  void* block = Depots::get().take(kind);
  return block != nullptr ? block : new_large(kind.size);
}

void put_large_block(SizeClass kind, void* block) noexcept { Depots::get().put(kind, block); }

void limit_idle_large_blocks(int64_t allowance) noexcept { Depots::get().set_allowance(allowance); }

void trim_large_blocks() { Depots::get().evict_beyond(0); }

}  // namespace feedline
