// One open file, which the workers read, inflate and check ahead of the ordering thread.
#pragma once

#include "feedline/engine/stage.h"
#include "feedline/formats/record_format.h"

namespace feedline {

// How far the files of one stage are read ahead. Safe on any number of threads.
class ReadPolicy {
 public:
  // `cycle_length` files are read in turn, and at most `most_open` are open at once.
  ReadPolicy(Runtime& runtime, size_t cycle_length, size_t most_open);

  // What one file may hold for its window, and for the blocks of its store.
  uint64_t buffer_bytes(bool is_remote) const;

  // How many bytes of records to read in one task.
  uint64_t chunk_bytes() const;

  // Whether a file that holds `buffered` bytes of records should read another chunk.
  bool wants_more(uint64_t buffered, bool is_compressed) const;

  // Whether there are so many workers for each file that several should read it.
  bool splits_files() const;

  // Whether a file may be opened ahead of its turn. Some formats hold much for an open file.
  bool may_open_early() const;
  void note_held(uint64_t bytes) { latest_held_ = bytes; }

  // Call it once `window` is counted: among the pools, if its file `is_current`. Throws
  // kResourceExhausted if it does not fit in an explicit limit, and warns of a default one.
  void check_window(const DecoderWindow& window, bool is_current) const;

  // It is scarce for a window that is larger than its file's share.
  Memory memory_for(const DecoderWindow& window) const {
    return window.size > file_bytes() ? Memory::kScarce : Memory::kAmple;
  }

  // Large records make chunks larger than asked, and the next is expected to be like the latest.
  void note_chunk(uint64_t bytes) { latest_chunk_ = bytes; }

 private:
  // What the budget allows one file for its buffers, and again for its chunks.
  uint64_t file_bytes() const;
  uint64_t plain_bytes() const;

  Runtime& runtime_;
  const size_t cycle_length_;
  std::atomic<uint64_t> latest_held_ = 0;
  std::atomic<uint64_t> latest_chunk_ = UINT64_MAX / 2;  // so that the first chunk comes alone
};

// Its methods are for the ordering thread. One worker at a time has the file's cursor. That reads a
// chunk, or only hops over its records, and leaves the stretch to another worker.
class ReadAhead : public std::enable_shared_from_this<ReadAhead> {
 public:
  // `setup` and `policy` must outlive the feed's threads. The records' items get the source and the
  // epoch of `file`, and children of its generator. It opens nothing yet.
  ReadAhead(const StageSetup& setup, ReadPolicy& policy, FormatPtr format, CursorOptions options,
            Item file);
  ~ReadAhead();

  // Starts reading if the policy allows. A file that is `current` goes ahead of other work.
  void prime(bool current);

  // The records that can be taken without waiting.
  std::span<Ticket> ready() { return std::span(chunk_.records).subspan(taken_); }
  void advance(size_t taken) { taken_ += taken; }

  // Waits for more records, when none is ready. False at the end of the file, where any error that
  // ended it is thrown.
  bool refill(Driver& driver);

  // Of the record after those that were taken.
  RecordPosition position() const { return taken_ > 0 ? chunk_.ends[taken_ - 1] : chunk_start_; }

 private:
  struct Chunk;
  using Chunks = BoundedQueue<FifoStorage<Chunk>>;

  struct Chunk {
    std::vector<Ticket> records = {};
    std::vector<RecordPosition> ends = {};  // after each
    uint64_t bytes = 0;
    // A pipe may keep a reader waiting for good, so this hands the cursor to the ordering thread.
    bool is_pipe = false;
    // For a stretch, whose worker puts the records there.
    std::shared_ptr<Chunks> later = nullptr;
    std::optional<Error> error = {};  // that follows a stretch's records, and ends the file
  };

  Ticket ticket_for(Record& record) const;
  void open();
  Memory count_window(const DecoderWindow& window);
  void schedule(bool demanded);
  void read_on_worker();
  // False once the file has ended.
  bool read_chunk(size_t most_records);
  void add_record(Record& record, Chunk& chunk) const;
  void push(Chunk chunk);
  // False if it handed out none, so that the next chunk must be read here.
  bool hand_out_stretches();
  std::optional<RecordStretch> next_stretch();
  Chunk read_stretch(const RecordStretch& stretch) const;
  void await_stretch(Chunk& chunk) const;

  const StageSetup& setup_;
  ReadPolicy& policy_;
  const FormatPtr format_;
  const CursorOptions options_;
  const Item file_;
  Lease buffers_;  // of the open file
  Lease decoder_;  // what its cursor holds besides
  // The order needs a current file open, so its window counts as a pool. Until then it is work.
  Lease window_;
  Lease early_window_;
  Lease records_;  // in `chunks_` and `chunk_`
  // The policy bounds it, in bytes.
  Chunks chunks_{Chunks::kUnbounded};
  Counter buffered_bytes_;  // in `chunks_`
  std::atomic<bool> current_ = false;
  std::atomic<bool> awaited_ = false;
  std::atomic<bool> opened_ = false;
  std::atomic<bool> compressed_ = false;

  // Whoever sets `reading_` may use the cursor. It stays set at the end of the file.
  std::atomic<bool> reading_ = false;
  std::unique_ptr<RecordCursor> cursor_;
  bool has_size_ = false;
  uint64_t window_size_ = 0;
  size_t records_per_chunk_ = 0;
  uint64_t chunks_without_hops_ = 0;  // that are still to come
  uint64_t slow_hops_ = 0;

  // The ordering thread's own, and so on a cache line that no worker writes to.
  alignas(64) Chunk chunk_;
  RecordPosition chunk_start_;
  size_t taken_ = 0;
  bool is_pipe_ = false;
};

}  // namespace feedline
