#include "feedline/io/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "feedline/io/crc32c.h"

namespace feedline {
namespace {

constexpr std::chrono::hours kConfirmationLasts(1);

// A small row is checked without reading all of its block.
constexpr size_t kCheckedPage = 4096;

constexpr size_t pages_in(size_t bytes) { return (bytes + kCheckedPage - 1) / kCheckedPage; }

class BlockFile {
 public:
  explicit BlockFile(const std::string& path)
      : fd_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)) {}
  ~BlockFile() {
    if (fd_ >= 0) ::close(fd_);
  }
  BlockFile(const BlockFile&) = delete;
  BlockFile& operator=(const BlockFile&) = delete;

  bool is_own() const {
    struct stat status = {};
    return fd_ >= 0 && fstat(fd_, &status) == 0 && status.st_uid == geteuid();
  }

  bool read(size_t offset, void* to, size_t size) const {
    return pread(fd_, to, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
  }

 private:
  int fd_;
};

}  // namespace

DiskCachePtr& disk_cache_of_thread() {
  thread_local DiskCachePtr cache;
  return cache;
}

bool CachedFile::is_confirmed(const DiskCache& cache) const {
  return confirmed_.load() >= std::max(cache.began, Clock::now() - kConfirmationLasts);
}

uint64_t CachedFile::block_size(uint64_t block) const {
  return std::min(kBlockBytes, size_ - block * kBlockBytes);
}

std::string CachedFile::block_name(uint64_t block) const {
  const uint64_t size = block_size(block);
  return std::to_string(block) + "-" + std::to_string(size + pages_in(size) * sizeof(uint32_t));
}

std::string CachedFile::path_of(const DiskCache& cache, uint64_t block) const {
  return cache.folder + "/" + key_ + "/" + block_name(block);
}

uint32_t CachedFile::seed_of(uint64_t block) const {
  return crc32c(key_, static_cast<uint32_t>(block * pages_in(kBlockBytes)));
}

std::string CachedFile::checksums(uint64_t block, std::string_view bytes) const {
  std::string sums;
  const uint32_t seed = seed_of(block);
  for (size_t page = 0; page < pages_in(bytes.size()); ++page) {
    const uint32_t sum = crc32c(bytes.substr(page * kCheckedPage, kCheckedPage), seed + page);
    sums.append(reinterpret_cast<const char*>(&sum), sizeof sum);
  }
  return sums;
}

bool CachedFile::has(const DiskCache& cache, uint64_t offset, uint64_t size) const {
  if (!is_confirmed(cache)) return false;
  for (uint64_t block = offset / kBlockBytes; block * kBlockBytes < offset + size; ++block) {
    if (access(path_of(cache, block).c_str(), F_OK) != 0) return false;
  }
  return true;
}

bool CachedFile::read(const DiskCache& cache, uint64_t offset, char* to, size_t size) const {
  if (!is_confirmed(cache)) return false;
  if (!is_marked_ && !is_marked_.exchange(true)) {
    utimensat(AT_FDCWD, (cache.folder + "/" + key_).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  }
  for (size_t done = 0, count = 0; done < size; done += count) {
    const size_t skip = (offset + done) % kBlockBytes;
    count = std::min<size_t>(size - done, kBlockBytes - skip);
    if (!read_in_block(cache, (offset + done) / kBlockBytes, skip, to + done, count)) return false;
  }
  return true;
}

// Whole pages go straight to `to`. Those at the edges are read apart, and their parts copied.
bool CachedFile::read_in_block(const DiskCache& cache, uint64_t block, size_t skip, char* to,
                               size_t size) const {
  const BlockFile file(path_of(cache, block));
  const size_t held = block_size(block);
  std::array<uint32_t, pages_in(kBlockBytes)> sums;
  if (!file.is_own() || !file.read(held, sums.data(), pages_in(held) * sizeof(uint32_t))) {
    return false;
  }
  const uint32_t seed = seed_of(block);
  const auto read_pages = [&](size_t from, char* pages, size_t count) {
    if (!file.read(from, pages, count)) return false;
    for (size_t at = 0, page = from / kCheckedPage; at < count; at += kCheckedPage, ++page) {
      const std::string_view bytes(pages + at, std::min(kCheckedPage, count - at));
      if (crc32c(bytes, seed + page) != sums[page]) return false;
    }
    return true;
  };
  for (size_t at = skip, end = skip + size, count = 0; at < end; at += count) {
    const size_t lead = at % kCheckedPage;
    if (lead == 0 && end - at >= kCheckedPage) {
      count = (end - at) / kCheckedPage * kCheckedPage;
      if (!read_pages(at, to + (at - skip), count)) return false;
      continue;
    }
    std::array<char, kCheckedPage> page;
    if (!read_pages(at - lead, page.data(), std::min(kCheckedPage, held - (at - lead)))) {
      return false;
    }
    count = std::min(end - at, kCheckedPage - lead);
    std::copy_n(page.data() + lead, count, to + (at - skip));
  }
  return true;
}

}  // namespace feedline
