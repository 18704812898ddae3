// One open file, which the workers read, inflate and check ahead of the ordering thread.
#pragma once

#include "feedline/engine/stage.h"
#include "feedline/formats/record_format.h"

namespace feedline {

// Its methods are for the ordering thread. At most one worker at a time reads the file.
class ReadAhead : public std::enable_shared_from_this<ReadAhead> {
 public:
  using Open = std::function<std::unique_ptr<RecordCursor>(std::unique_ptr<File>)>;

  // How far to read ahead. The stage sets it, and all its files share it.
  struct Policy {
    std::atomic<uint64_t> plain_bytes = 0;
    std::atomic<uint64_t> compressed_bytes = 0;
    std::atomic<uint64_t> most_bytes = 0;
    // The size of the latest chunk, which the next is expected to have. Unknown at first.
    std::atomic<uint64_t> chunk_bytes = UINT64_MAX / 2;
  };

  ReadAhead(const StageSetup& setup, Policy& policy, std::string path, Open open)
      : setup_(setup), policy_(policy), path_(std::move(path)), open_(std::move(open)) {}

  // Starts reading if the policy allows. A file that is `current` goes ahead of other work.
  void prime(bool current);

  // Null at the end of the file, where any error that ended it is thrown. The record may be moved
  // from, and lasts until the next call.
  Record* next() {
    if (taken_ == chunk_.records.size() && !refill()) return nullptr;
    __builtin_prefetch(&chunk_.records[std::min(taken_ + 8, chunk_.records.size() - 1)], 1);
    return &chunk_.records[taken_++];
  }

 private:
  struct Chunk {
    std::vector<Record> records = {};
    uint64_t bytes = 0;
    // A pipe may keep a reader waiting for good, so this hands the cursor to the ordering thread.
    bool is_pipe = false;
  };

  bool refill();
  void schedule(bool demanded);
  void read_on_worker();
  // False once the file has ended.
  bool read_chunk(size_t most_records);

  const StageSetup& setup_;
  Policy& policy_;
  const std::string path_;
  const Open open_;
  // The policy bounds it, in bytes.
  BoundedQueue<FifoStorage<Chunk>> chunks_{BoundedQueue<FifoStorage<Chunk>>::kUnbounded};
  Counter buffered_bytes_;
  std::atomic<bool> current_ = false;
  std::atomic<bool> compressed_ = false;

  // Whoever sets `reading_` may use the cursor. It stays set at the end of the file.
  std::atomic<bool> reading_ = false;
  std::unique_ptr<RecordCursor> cursor_;
  size_t records_per_chunk_ = 0;

  Chunk chunk_;
  size_t taken_ = 0;
  bool is_pipe_ = false;
};

}  // namespace feedline
