#include "feedline/io/indexed_files.h"

#include "feedline/base/error.h"

namespace feedline {

IndexedFiles::IndexedFiles(std::vector<FileStamp> stamps)
    : stamps_(std::move(stamps)), files_(stamps_.size()) {}

IndexedFiles::~IndexedFiles() {
  for (File* file : files_) delete file;
}

File& IndexedFiles::opened(size_t file) const {
  File* known = files_[file];
  if (known != nullptr) return *known;
  std::unique_ptr<File> fresh = open_file(stamps_[file].path);
  if (fresh->version() != stamps_[file].version || fresh->size() != stamps_[file].size) {
    fail(Code::kDataLoss, "the file has changed since it was indexed");
  }
  return files_[file].compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

void IndexedFiles::read(size_t file, uint64_t offset, char* to, size_t size) const {
  if (opened(file).read_fully(offset, to, size) < size) {
    fail(Code::kDataLoss, "the file has been cut short since it was indexed");
  }
}

}  // namespace feedline
