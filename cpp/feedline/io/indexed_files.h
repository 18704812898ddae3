// The files of a data set that is read at random.
#pragma once

#include <atomic>
#include <vector>

#include "feedline/io/file.h"

namespace feedline {

// What a file was when it was indexed.
struct FileStamp {
  std::string path;
  std::string version;  // as `File::version` gave it
  uint64_t size = 0;
};

// Opens each file at its first read, and keeps it. Safe on any number of threads, and in a forked
// child, since it has no lock.
class IndexedFiles {
 public:
  explicit IndexedFiles(std::vector<FileStamp> stamps);
  ~IndexedFiles();

  const FileStamp& stamp(size_t file) const { return stamps_[file]; }

  // Reads exactly `size` bytes. Throws kDataLoss if the file is not as it was indexed.
  void read(size_t file, uint64_t offset, char* to, size_t size) const;

 private:
  File& opened(size_t file) const;

  std::vector<FileStamp> stamps_;
  mutable std::vector<std::atomic<File*>> files_;  // owned; null until the first read
};

}  // namespace feedline
