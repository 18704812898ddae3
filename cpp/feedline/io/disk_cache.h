// Blocks of remote files on a local disk. Reading them takes no lock and no Python; the bindings'
// side decides what is kept.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "feedline/base/wait.h"

namespace feedline {

// One feed's use of a cache.
struct DiskCache {
  std::string folder;  // holds a folder for each `CachedFile`
  std::optional<uint64_t> limit;
  Clock::time_point began = Clock::now();
};

using DiskCachePtr = std::shared_ptr<DiskCache>;

// That of the feed which the calling thread belongs to; null if there is none.
DiskCachePtr& disk_cache_of_thread();

// One version of a remote file, in any cache. Safe on any number of threads, and in a forked child.
//
// Each block is a file that never changes: its bytes, and then a checksum for each page of them.
// One that is absent, damaged, misplaced or another user's is a miss, and nothing here throws.
class CachedFile {
 public:
  static constexpr uint64_t kBlockBytes = 256 << 10;

  // `key` names its folder, and must differ between files and between versions.
  CachedFile(std::string key, uint64_t size) : key_(std::move(key)), size_(size) {}

  const std::string& key() const { return key_; }

  // Blocks are served only once the store has confirmed the version: in each feed, and each hour.
  // The first read after that marks the file's folder as used, by its time of modification.
  void confirm() {
    is_marked_ = false;
    confirmed_ = Clock::now();
  }
  bool is_confirmed(const DiskCache& cache) const;

  // The bytes must lie within the file. `has` tests no checksum.
  bool has(const DiskCache& cache, uint64_t offset, uint64_t size) const;
  bool read(const DiskCache& cache, uint64_t offset, char* to, size_t size) const;

  // The name of a block's file: its number, a dash, and the size of that file.
  std::string block_name(uint64_t block) const;
  // What follows the block's `bytes` in that file.
  std::string checksums(uint64_t block, std::string_view bytes) const;

 private:
  uint64_t block_size(uint64_t block) const;
  std::string path_of(const DiskCache& cache, uint64_t block) const;
  bool read_in_block(const DiskCache& cache, uint64_t block, size_t skip, char* to,
                     size_t size) const;
  uint32_t seed_of(uint64_t block) const;

  const std::string key_;
  const uint64_t size_;
  std::atomic<Clock::time_point> confirmed_ = Clock::time_point::min();
  mutable std::atomic<bool> is_marked_ = false;
};

}  // namespace feedline
