#include "feedline/stages/read_ahead.h"

#include "feedline/engine/settler.h"

namespace feedline {
namespace {

constexpr uint64_t kChunkBytes = 256 << 10;

}  // namespace

void ReadAhead::prime(bool current) {
  current_ = current;
  schedule(/*demanded=*/false);
}

void ReadAhead::schedule(bool demanded) {
  const uint64_t chunk = policy_.chunk_bytes;
  const uint64_t wanted = compressed_ ? policy_.compressed_bytes : policy_.plain_bytes;
  const uint64_t budget = std::min<uint64_t>(std::max(wanted, chunk), policy_.most_bytes);
  if ((!demanded && buffered_bytes_.get() + chunk > budget) || reading_.exchange(true)) return;
  Task task = {[self = shared_from_this()] { self->read_on_worker(); }, current_};
  setup_.runtime.submit({&task, 1});
}

void ReadAhead::read_on_worker() {
  const Timed timed(setup_.meter.busy_ns);
  try {
    if (!cursor_) {
      setup_.runtime.check_running();
      std::unique_ptr<File> file = open_file(path_);
      const bool is_pipe = !file->size();
      cursor_ = open_(std::move(file));
      if (is_pipe) return chunks_.push({.is_pipe = true});
    }
    if (!read_chunk(SIZE_MAX)) return;
    reading_ = false;
    // The ordering thread may have asked for more while `reading_` was still set.
    schedule(/*demanded=*/current_ && chunks_.size() == 0);
  } catch (const std::exception&) {
    chunks_.close(/*cancel=*/false, Error::current());
  }
}

bool ReadAhead::read_chunk(size_t most_records) {
  Chunk chunk;
  chunk.records.reserve(std::min(most_records, records_per_chunk_ + records_per_chunk_ / 8));
  std::optional<Error> error;
  bool more = true;
  try {
    for (Record record; chunk.bytes < kChunkBytes && chunk.records.size() < most_records;) {
      more = cursor_->next(record);
      if (!more) break;
      chunk.bytes += record.end - record.position.offset + sizeof(Record);
      chunk.records.push_back(std::move(record));
    }
  } catch (const std::exception&) {
    error = Error::current();
    more = false;
  }
  records_per_chunk_ = chunk.records.size();
  compressed_ = cursor_->is_compressed();
  policy_.chunk_bytes = std::max(chunk.bytes, kChunkBytes);
  buffered_bytes_.add(chunk.bytes);
  setup_.meter.ahead_bytes.add(chunk.bytes);
  if (!more) cursor_.reset();
  chunks_.push(std::move(chunk));
  if (!more) chunks_.close(/*cancel=*/false, std::move(error));
  return more;
}

bool ReadAhead::refill() {
  do {
    std::optional<Chunk> chunk = chunks_.try_pop();
    if (!chunk) {
      const Timed timed(setup_.meter.waiting_ns);
      if (is_pipe_ && !chunks_.is_closed()) {
        Settler::flush_before_waiting();
        read_chunk(1);
      }
      current_ = true;
      schedule(/*demanded=*/true);
      chunk = chunks_.pop();
      if (!chunk) return false;
    }
    chunk_ = std::move(*chunk);
    taken_ = 0;
    is_pipe_ = is_pipe_ || chunk_.is_pipe;
    buffered_bytes_.subtract(chunk_.bytes);
    setup_.meter.ahead_bytes.subtract(chunk_.bytes);
    schedule(/*demanded=*/false);
  } while (chunk_.records.empty());
  return true;
}

}  // namespace feedline
