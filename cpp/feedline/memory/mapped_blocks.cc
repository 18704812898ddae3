#include "feedline/memory/mapped_blocks.h"

#include <pthread.h>
#include <sys/mman.h>

#include <map>
#include <mutex>
#include <new>

#include "feedline/base/platform.h"

namespace feedline {
namespace {

struct Mappings {
  struct Mapping {
    void* pages;
    size_t size;
    bool is_kept = false;
    bool is_orphan = false;
  };

  // Never destroyed: threads may free blocks while the process exits.
  static Mappings& get() {
    static Mappings* const mappings = [] {
      pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); },
                     [] { get().mutex.unlock(); });
      return new Mappings;
    }();
    return *mappings;
  }

  // Sets `flag` of a mapping to `value`, and unmaps it if nothing then needs it.
  void change(uintptr_t start, bool Mapping::*flag, bool value) {
    std::unique_lock lock(mutex);
    const auto found = by_start.find(start);
    if (found == by_start.end()) return;
    found->second.*flag = value;
    const Mapping mapping = found->second;
    if (mapping.is_kept || !mapping.is_orphan) return;
    by_start.erase(found);
    lock.unlock();
    munmap(mapping.pages, mapping.size);
  }

  std::mutex mutex;
  std::map<uintptr_t, Mapping> by_start;
};

}  // namespace

void* map_block(size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  prefer_huge_pages(pages, size);
  Mappings& mappings = Mappings::get();
  const std::lock_guard lock(mappings.mutex);
  mappings.by_start[reinterpret_cast<uintptr_t>(pages)] = {pages, size};
  return pages;
}

void unmap_block(void* start) noexcept {
  Mappings::get().change(reinterpret_cast<uintptr_t>(start), &Mappings::Mapping::is_orphan, true);
}

std::optional<std::pair<uintptr_t, size_t>> keep_block(uintptr_t address) {
  Mappings& mappings = Mappings::get();
  const std::lock_guard lock(mappings.mutex);
  const auto after = mappings.by_start.upper_bound(address);
  if (after == mappings.by_start.begin()) return std::nullopt;
  auto& [start, mapping] = *std::prev(after);
  if (address >= start + mapping.size || std::exchange(mapping.is_kept, true)) return std::nullopt;
  return std::pair(start, mapping.size);
}

bool is_orphan_block(uintptr_t start) {
  Mappings& mappings = Mappings::get();
  const std::lock_guard lock(mappings.mutex);
  return mappings.by_start.at(start).is_orphan;
}

void let_go_of_block(uintptr_t start) {
  Mappings::get().change(start, &Mappings::Mapping::is_kept, false);
}

}  // namespace feedline
