#include "feedline/io/indexed_files.h"

#include "feedline/base/error.h"

namespace feedline {
namespace {

RemoteFileSystem* remote_of(const FileStamp& stamp) {
  return remote_file_system(stamp.path, stamp.store);
}

}  // namespace

IndexedFiles::IndexedFiles(std::vector<FileStamp> stamps)
    : stamps_(std::move(stamps)),
      is_remote_(std::ranges::any_of(stamps_, remote_of)),
      files_(stamps_.size()) {}

IndexedFiles::~IndexedFiles() {
  for (File* file : files_) delete file;
}

File& IndexedFiles::opened(size_t file) const {
  File* known = files_[file];
  if (known != nullptr) return *known;
  const FileStamp& stamp = stamps_[file];
  RemoteFileSystem* remote = remote_of(stamp);
  std::unique_ptr<File> fresh =
      remote != nullptr ? remote->reopen(stamp) : open_file(stamp.path, stamp.store);
  if (fresh->version() != stamp.version || fresh->size() != stamp.size) {
    fail_as_changed();
  }
  return files_[file].compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

void IndexedFiles::read(size_t file, uint64_t offset, char* to, size_t size) const {
  if (is_remote_ && EarlyReads::take(stamps_[file], offset, to, size)) return;
  if (opened(file).read_fully(offset, to, size) < size) {
    fail_as_changed("been cut short");
  }
}

void IndexedFiles::require_unchanged(size_t file) const {
  const FileStamp& stamp = stamps_[file];
  if (remote_of(stamp) != nullptr) return;  // each request names the version
  const std::unique_ptr<File> now = open_file(stamp.path, stamp.store);
  if (now->version() != stamp.version || now->size() != stamp.size) fail_as_changed();
}

void IndexedFiles::read_early(size_t file, uint64_t offset, size_t size, EarlyReads& reads) const {
  if (remote_of(stamps_[file]) == nullptr || opened(file).is_cached(offset, size)) return;
  reads.add(stamps_[file], offset, size);
}

}  // namespace feedline
