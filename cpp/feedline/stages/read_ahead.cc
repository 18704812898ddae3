#include "feedline/stages/read_ahead.h"

#include "feedline/base/platform.h"
#include "feedline/io/deflate_streams.h"

namespace feedline {
namespace {

// A chunk should stay in a core's cache until it is used, and be worth a task.
constexpr uint64_t kLargestChunk = 256 << 10;
constexpr uint64_t kSmallestChunk = 2 << 10;

// The open files together get this part of the memory for work, half of it for their chunks.
constexpr uint64_t kReadersDivisor = 4;

// Plain files are read fast, so a stage needs only this much ahead for each worker.
constexpr uint64_t kPlainBytesForAWorker = 1 << 20;

// Many files share this much, so that what is read is still in a cache when it is used. But each
// gets the least, or its tasks would cost more than its records.
constexpr uint64_t kPlainBytesForAllFiles = 16 << 20;
constexpr uint64_t kLeastPlainBytes = 144 << 10;

// One compressed file keeps only one worker busy. So with fewer files than workers, the next ones
// are inflated this far ahead.
constexpr uint64_t kCompressedBytes = 32 << 20;

// What a remote file holds at most, however high the limit is.
constexpr uint64_t kRemoteBytes = 32 << 20;

// With fewer workers for each open file, one that reads it keeps up with the others.
constexpr size_t kWorkersToSplitAFile = 4;

// Hopping over a file that is not in memory is far slower than reading through it. So a hop that
// had to wait is followed by this many chunks without any, and each further one by twice as many.
constexpr uint64_t kChunksAfterASlowHop = 16;
constexpr uint64_t kMostDoublings = 12;

// What a chunk takes for a record, besides the record.
constexpr uint64_t kHandleBytes = sizeof(Item) + sizeof(Ticket) + sizeof(RecordPosition);

}  // namespace

ReadPolicy::ReadPolicy(Runtime& runtime, size_t cycle_length, size_t most_open)
    : runtime_(runtime), cycle_length_(cycle_length) {
  runtime.parts().open_files += most_open;
}

uint64_t ReadPolicy::file_bytes() const {
  return runtime_.budget().for_work() / kReadersDivisor / 2 / runtime_.parts().open_files;
}

uint64_t ReadPolicy::buffer_bytes(bool is_remote) const {
  return is_remote ? file_bytes() : std::min(file_bytes(), plain_bytes());
}

uint64_t ReadPolicy::plain_bytes() const {
  const uint64_t for_workers = runtime_.options().num_threads * kPlainBytesForAWorker;
  const uint64_t share = (kPlainBytesForAllFiles + for_workers) / runtime_.parts().open_files;
  return std::clamp(share, kLeastPlainBytes,
                    std::max(for_workers / cycle_length_, 3 * kLargestChunk));
}

uint64_t ReadPolicy::chunk_bytes() const {
  return std::clamp(std::min(plain_bytes(), file_bytes()) / 3, kSmallestChunk, kLargestChunk);
}

bool ReadPolicy::wants_more(uint64_t buffered, bool is_compressed) const {
  const uint64_t chunk = std::max<uint64_t>(latest_chunk_, chunk_bytes());
  const bool is_bottleneck = is_compressed && cycle_length_ < runtime_.options().num_threads;
  const uint64_t wanted = std::max(is_bottleneck ? kCompressedBytes : plain_bytes(), chunk);
  return buffered + chunk <= std::min(wanted, file_bytes()) && runtime_.budget().has_room(chunk);
}

bool ReadPolicy::splits_files() const {
  return runtime_.options().num_threads >= kWorkersToSplitAFile * cycle_length_;
}

bool ReadPolicy::may_open_early() const {
  const uint64_t held = latest_held_;
  return held <= 2 * file_bytes() && runtime_.budget().has_room(held);
}

void ReadPolicy::check_window(const DecoderWindow& window, bool is_current) const {
  const uint64_t limit = runtime_.budget().limit();
  if ((is_current ? runtime_.budget().pooled() : window.filled) <= limit) return;
  const bool is_zstd = window.kind == DecoderWindow::Kind::kZstd;
  if (runtime_.options().largest_pool) {
    if (!runtime_.is_first_overdraft()) return;
    return runtime_.warn(concat("the pools and the ", is_zstd ? "zstd windows" : "Parquet pages",
                                " of the open files take more than the default memory_limit of ",
                                limit, " bytes. Lower cycle_length, or set memory_limit"));
  }
  const std::string advice =
      window.size > limit
          ? concat(". Raise memory_limit, or ",
                   is_zstd ? "compress the file with a smaller window"
                           : "write the file with smaller pages, as with write_batch_size=16")
          : concat(" beside the pools and the ", is_zstd ? "windows" : "pages",
                   " of the other open files. Lower cycle_length, or raise memory_limit");
  Error error(
      Code::kResourceExhausted,
      concat(is_zstd ? "the file's zstd window" : "decoding the file's largest pages", " takes ",
             window.size, " bytes, and does not fit in memory_limit=", limit, " bytes", advice));
  error.of_machine = true;  // the file is sound, so `skip_errors` must not drop it
  throw error;
}

ReadAhead::ReadAhead(const StageSetup& setup, ReadPolicy& policy, FormatPtr format,
                     CursorOptions options, Item file)
    : setup_(setup),
      policy_(policy),
      format_(std::move(format)),
      options_(std::move(options)),
      file_(std::move(file)),
      buffers_(setup.runtime.budget()),
      decoder_(setup.runtime.budget()),
      window_(setup.runtime.budget(), Budget::Use::kPool),
      early_window_(setup.runtime.budget()),
      records_(setup.runtime.budget()),
      chunk_start_(options_.start) {}

ReadAhead::~ReadAhead() { setup_.meter.ahead_bytes.subtract(buffered_bytes_.get()); }

void ReadAhead::prime(bool current) {
  current_ = current;
  schedule(/*demanded=*/false);
}

void ReadAhead::schedule(bool demanded) {
  if (!demanded && !policy_.wants_more(buffered_bytes_.get(), compressed_)) return;
  if (!opened_ && !current_ && !policy_.may_open_early()) return;
  if (reading_.exchange(true)) return;
  opened_ = true;
  setup_.runtime.submit({[self = shared_from_this()] { self->read_on_worker(); }, current_});
}

void ReadAhead::open() {
  setup_.runtime.check_running();
  std::unique_ptr<File> file = format_->open_named(options_.path);
  const uint64_t limit = policy_.buffer_bytes(file->is_remote());
  file->limit_buffers(limit);
  file->watch_window([this](const DecoderWindow& window) { return count_window(window); });
  buffers_.resize(std::min(limit, file->is_remote() ? kRemoteBytes : Input::kWindow));
  has_size_ = file->size().has_value();
  cursor_ = format_->open(std::move(file), options_);
}

Memory ReadAhead::count_window(const DecoderWindow& window) {
  const bool is_current = current_;
  window_size_ = window.size;
  window_.resize(is_current ? window.filled : 0);
  early_window_.resize(is_current ? 0 : window.filled);
  policy_.check_window(window, is_current);
  return policy_.memory_for(window);
}

void ReadAhead::read_on_worker() {
  const Working working(setup_.meter);
  try {
    if (!cursor_) {
      open();
      if (!has_size_) return chunks_.push({.is_pipe = true});
    }
    if (!hand_out_stretches() && !read_chunk(SIZE_MAX)) return;
    reading_ = false;
    // The ordering thread may have asked for more while `reading_` was still set.
    schedule(/*demanded=*/awaited_ && chunks_.size() == 0);
  } catch (const std::exception&) {
    chunks_.close(/*cancel=*/false, Error::current());
  }
}

Ticket ReadAhead::ticket_for(Record& record) const {
  const auto [number, offset] = record.position;
  const uint64_t held = record.bytes.size() + kBlockHeader;
  Item item = {std::move(record.bytes),    nullptr,    nullptr, file_.source, number, offset,
               file_.random.child(number), file_.epoch};
  item.set_approx_bytes(held);
  if (record.damage) item.hold_failure(std::move(*std::exchange(record.damage, nullptr)));
  return Ticket(std::move(item), std::max({record.end - offset, held, kLeastReplayCost}));
}

void ReadAhead::add_record(Record& record, Chunk& chunk) const {
  chunk.ends.push_back({record.position.record + 1, record.end});
  chunk.bytes += chunk.records.emplace_back(ticket_for(record)).held_bytes() + kHandleBytes;
}

void ReadAhead::push(Chunk chunk) {
  policy_.note_chunk(chunk.bytes);
  records_.add(chunk.bytes);
  buffered_bytes_.add(chunk.bytes);
  setup_.meter.ahead_bytes.add(chunk.bytes);
  chunks_.push(std::move(chunk));
}

std::optional<RecordStretch> ReadAhead::next_stretch() {
  if (!policy_.splits_files()) return std::nullopt;
  if (chunks_without_hops_ > 0) {
    --chunks_without_hops_;
    return std::nullopt;
  }
  const uint64_t sleeps = sleeps_of_this_thread();
  const uint64_t most_bytes = policy_.chunk_bytes();
  std::optional<RecordStretch> stretch = cursor_->split_off(most_bytes, most_bytes / kHandleBytes);
  if (sleeps_of_this_thread() != sleeps) {
    chunks_without_hops_ = kChunksAfterASlowHop << std::min(slow_hops_++, kMostDoublings);
  }
  return stretch;
}

bool ReadAhead::hand_out_stretches() {
  for (bool has_any = false;; has_any = true) {
    std::optional<RecordStretch> found = next_stretch();
    if (!found) return has_any;
    const auto stretch = std::make_shared<RecordStretch>(std::move(*found));
    const auto later = std::make_shared<Chunks>(1);
    const auto read = [self = shared_from_this(), stretch, later] {
      later->push(self->read_stretch(*stretch));
    };
    setup_.runtime.submit({read, current_});
    push({.bytes = stretch->bytes + stretch->records * kHandleBytes, .later = later});
    if (!policy_.wants_more(buffered_bytes_.get(), /*is_compressed=*/false)) return true;
  }
}

ReadAhead::Chunk ReadAhead::read_stretch(const RecordStretch& stretch) const {
  const Working working(setup_.meter);
  Lease window(setup_.runtime.budget());
  window.resize(std::min<uint64_t>(stretch.bytes, Input::kWindow));
  Chunk chunk;
  try {
    chunk.records.reserve(stretch.records);
    chunk.ends.reserve(stretch.records);
    for (Record record; stretch.cursor->next(record);) add_record(record, chunk);
  } catch (const std::exception&) {
    chunk.error = Error::current();
  }
  return chunk;
}

// The chunk keeps the size with which it was counted.
void ReadAhead::await_stretch(Chunk& chunk) const {
  std::optional<Chunk> read = chunk.later->try_pop();
  if (!read) {
    const Timed timed(setup_.meter.waiting_ns);
    read = chunk.later->pop();
  }
  read.value().bytes = chunk.bytes;
  chunk = std::move(*read);
}

bool ReadAhead::read_chunk(size_t most_records) {
  Chunk chunk;
  chunk.records.reserve(std::min(most_records, records_per_chunk_ + records_per_chunk_ / 8));
  chunk.ends.reserve(chunk.records.capacity());
  std::optional<Error> error;
  bool more = true;
  try {
    const uint64_t most_bytes = policy_.chunk_bytes();
    for (Record record; chunk.bytes < most_bytes && chunk.records.size() < most_records;) {
      more = cursor_->next(record);
      if (!more) break;
      add_record(record, chunk);
    }
  } catch (const std::exception&) {
    error = Error::current();
    more = false;
  }
  records_per_chunk_ = chunk.records.size();
  if (cursor_->is_compressed() && !compressed_.exchange(true)) {
    buffers_.add(inflater_bytes(buffers_.bytes()) +
                 std::min<uint64_t>(buffers_.bytes(), Input::kWindow));
  }
  decoder_.resize(more ? cursor_->held_bytes() : 0);
  if (more) policy_.note_held(decoder_.bytes() + window_size_);
  if (!more) {
    cursor_.reset();
    for (Lease* lease : {&buffers_, &window_, &early_window_}) lease->resize(0);
  }
  push(std::move(chunk));
  if (!more) chunks_.close(/*cancel=*/false, std::move(error));
  return more;
}

bool ReadAhead::refill(Driver& driver) {
  do {
    records_.subtract(std::exchange(chunk_.bytes, 0));
    if (chunk_.error) throw Error(*chunk_.error);
    std::optional<Chunk> chunk = chunks_.try_pop();
    if (!chunk) {
      const Timed timed(setup_.meter.waiting_ns);
      if (is_pipe_ && !chunks_.is_closed()) {
        driver.before_waiting();
        read_chunk(1);
      }
      current_ = true;
      awaited_ = true;
      schedule(/*demanded=*/true);
      chunk = chunks_.pop();
      awaited_ = false;
      if (!chunk) return false;
    }
    if (chunk->later) await_stretch(*chunk);
    chunk_start_ = position();
    chunk_ = std::move(*chunk);
    taken_ = 0;
    for (size_t i = 0; i < chunk_.records.size(); i += 64 / sizeof(Ticket)) {
      __builtin_prefetch(&chunk_.records[i], /*write=*/1);
    }
    is_pipe_ = is_pipe_ || chunk_.is_pipe;
    buffered_bytes_.subtract(chunk_.bytes);
    setup_.meter.ahead_bytes.subtract(chunk_.bytes);
    // A lone record goes to a job or a pool at once, and is counted there.
    if (chunk_.records.size() == 1) records_.subtract(std::exchange(chunk_.bytes, 0));
    schedule(/*demanded=*/false);
  } while (chunk_.records.empty());
  return true;
}

}  // namespace feedline
