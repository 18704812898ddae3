// Random access to the records of indexed files.
#pragma once

#include <atomic>
#include <memory>

#include "feedline/base/error.h"
#include "feedline/formats/tfrecord/record_index.h"
#include "feedline/io/file.h"
#include "feedline/memory/bytes.h"

namespace feedline {

// Safe on any number of threads, and in a forked child.
class RecordArray {
 public:
  explicit RecordArray(std::vector<std::shared_ptr<const RecordIndex>> files);
  ~RecordArray();

  uint64_t size() const { return starts_.back(); }
  uint64_t mean_record_bytes() const;

  // `number` must be below `size()`. Both checksums are tested.
  Bytes read(uint64_t number) const;
  Place place(uint64_t number) const;

 private:
  class OpenFiles;

  size_t file_of(uint64_t number) const;
  OpenFiles& open_files() const;

  std::vector<std::shared_ptr<const RecordIndex>> files_;
  std::vector<uint64_t> starts_;          // the number of each file's first record, then the total
  mutable std::atomic<OpenFiles*> open_;  // owned; a forked child leaks its parent's
};

}  // namespace feedline
