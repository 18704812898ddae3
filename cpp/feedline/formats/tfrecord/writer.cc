#include "feedline/formats/tfrecord/writer.h"

#include "feedline/formats/tfrecord/reader.h"

namespace feedline {
namespace {

constexpr size_t kWriteSize = size_t{128} << 10;

template <class T>
void append_number(std::string& out, T number) {
  out.append(reinterpret_cast<const char*>(&number), sizeof number);
}

}  // namespace

TFRecordWriter::TFRecordWriter(std::string path, Compression compression, bool atomic,
                               const StorePtr& store)
    : path_(std::move(path)),
      atomic_(atomic),
      sink_(deflated(create_file(path_, atomic, store), compression)) {}

// The caller holds the lock.
template <class Work>
void TFRecordWriter::with_sink(const Work& work) {
  if (!sink_) {
    throw Error(
        Code::kFailedPrecondition,
        failed_ ? "an earlier write failed, so the file was abandoned" : "the writer is closed",
        {.path = path_});
  }
  try {
    work();
  } catch (...) {
    failed_ = true;
    sink_.reset();
    throw;
  }
}

void TFRecordWriter::drain() {
  sink_->write(pending_);
  pending_.clear();
}

void TFRecordWriter::write(std::string_view payload) {
  home_.require("writer");
  const std::lock_guard lock(mutex_);
  with_sink([&] {
    append_number<uint64_t>(pending_, payload.size());
    append_number(pending_, masked_crc32c(std::string_view(pending_).substr(pending_.size() - 8)));
    if (payload.size() < kWriteSize) {
      pending_ += payload;
    } else {
      drain();
      sink_->write(payload);
    }
    append_number(pending_, masked_crc32c(payload));
    if (pending_.size() >= kWriteSize) drain();
  });
}

void TFRecordWriter::flush() {
  home_.require("writer");
  const std::lock_guard lock(mutex_);
  with_sink([&] {
    drain();
    sink_->flush();
  });
}

void TFRecordWriter::close() {
  home_.require("writer");
  const std::lock_guard lock(mutex_);
  if (!sink_ && !failed_) return;
  with_sink([&] {
    drain();
    sink_->commit();
  });
  sink_.reset();
}

void TFRecordWriter::abandon() {
  if (!home_.is_current()) return;
  std::unique_lock lock(mutex_);
  if (atomic_ || !sink_) return sink_.reset();
  lock.unlock();
  close();
}

}  // namespace feedline
