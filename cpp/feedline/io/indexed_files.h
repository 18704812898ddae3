// The files of a data set that is read at random.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "feedline/io/early_reads.h"
#include "feedline/io/file.h"

namespace feedline {

// Opens each file at its first read, and keeps it. Safe on any number of threads, and in a forked
// child, since it has no lock.
class IndexedFiles {
 public:
  explicit IndexedFiles(std::vector<FileStamp> stamps);
  ~IndexedFiles();

  const FileStamp& stamp(size_t file) const { return stamps_[file]; }

  // Reads exactly `size` bytes. Throws kDataLoss if the file is not as it was indexed.
  void read(size_t file, uint64_t offset, char* to, size_t size) const;

  // The same for one that has been written to since its first read. It opens the file again.
  void require_unchanged(size_t file) const;

  // Whether any of the files is behind a URL.
  bool is_remote() const { return is_remote_; }
  // Adds to `reads` what a later `read` will ask for, unless that is local or cached.
  void read_early(size_t file, uint64_t offset, size_t size, EarlyReads& reads) const;

 private:
  File& opened(size_t file) const;

  std::vector<FileStamp> stamps_;
  bool is_remote_;
  mutable std::vector<std::atomic<File*>> files_;  // owned; null until the first read
};

struct RowInFile {
  size_t file;
  uint64_t number;  // within that file
};

// Numbers the rows of several files, one file after another.
class RowNumbering {
 public:
  void add_file(uint64_t rows) { starts_.push_back(total() + rows); }
  uint64_t total() const { return starts_.back(); }

  // `number` must be below `total()`.
  RowInFile find(uint64_t number) const {
    const size_t file = std::ranges::upper_bound(starts_, number) - starts_.begin() - 1;
    return {file, number - starts_[file]};
  }

 private:
  std::vector<uint64_t> starts_ = {0};  // the number of each file's first row, then the total
};

}  // namespace feedline
