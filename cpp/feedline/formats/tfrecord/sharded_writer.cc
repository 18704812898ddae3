#include "feedline/formats/tfrecord/sharded_writer.h"

#include "feedline/formats/tfrecord/reader.h"

namespace feedline {
namespace {

std::string five_digits(size_t number) {
  const std::string digits = std::to_string(number);
  return std::string(5 - std::min<size_t>(digits.size(), 5), '0') + digits;
}

}  // namespace

DealingWriter::DealingWriter(const std::string& prefix, size_t count, Compression compression,
                             const StorePtr& store) {
  for (size_t i = 0; i < count; ++i) {
    paths_.push_back(concat(prefix, "-", five_digits(i), "-of-", five_digits(count)));
    shards_.push_back(std::make_unique<TFRecordWriter>(paths_.back(), compression, true, store));
  }
}

// Each shard has its own lock, so several threads compress at once.
void DealingWriter::write(std::span<const std::string_view> payloads) {
  uint64_t number = dealt_.fetch_add(payloads.size());
  for (const std::string_view payload : payloads)
    shards_[number++ % shards_.size()]->write(payload);
}

void DealingWriter::close() {
  home().require("writer");
  const std::lock_guard lock(closing_);
  if (ended_) return;
  try {
    for (const auto& shard : shards_) shard->flush();  // so that a full disk publishes none
    for (const auto& shard : shards_) shard->close();
  } catch (...) {
    for (const auto& shard : shards_) shard->abandon();
    throw;
  }
  ended_ = true;
}

void DealingWriter::abandon() {
  if (!home().is_current()) return;
  const std::lock_guard lock(closing_);
  ended_ = true;
  for (const auto& shard : shards_) shard->abandon();
}

RollingWriter::RollingWriter(std::string prefix, uint64_t shard_bytes, Compression compression,
                             StorePtr store, bool all_at_once)
    : prefix_(std::move(prefix)),
      shard_bytes_(shard_bytes),
      compression_(compression),
      store_(std::move(store)),
      all_at_once_(all_at_once) {
  begin_shard();
}

std::string RollingWriter::path_of(size_t number) const {
  return concat(prefix_, "-", five_digits(number));
}

void RollingWriter::begin_shard() {
  const std::string path = path_of(published_.size() + full_.size());
  shard_ = std::make_unique<TFRecordWriter>(path, compression_, true, store_);
}

// A shard that fails stays in place, so that every later call fails too.
void RollingWriter::end_shard() {
  if (all_at_once_) {
    shard_->flush();  // so that a full disk publishes none
  } else {
    shard_->close();
  }
  full_.push_back(std::move(shard_));
  used_ = 0;
  if (!all_at_once_) publish();
}

void RollingWriter::publish() {
  for (; !full_.empty(); full_.pop_front()) {
    full_.front()->close();
    published_.push_back(path_of(published_.size()));
  }
}

void RollingWriter::write(std::span<const std::string_view> payloads) {
  home().require("writer");
  const std::lock_guard lock(mutex_);
  if (ended_) throw Error(Code::kFailedPrecondition, "the writer is closed", {.path = prefix_});
  for (const std::string_view payload : payloads) {
    const uint64_t size = payload.size() + kRecordFraming;
    if (used_ > 0 && used_ + size > shard_bytes_) end_shard();
    if (!shard_) begin_shard();
    shard_->write(payload);
    used_ += size;
    if (used_ >= shard_bytes_) end_shard();
  }
}

void RollingWriter::close() {
  home().require("writer");
  const std::lock_guard lock(mutex_);
  if (shard_) end_shard();
  publish();
  ended_ = true;
}

void RollingWriter::abandon() {
  if (!home().is_current()) return;
  const std::lock_guard lock(mutex_);
  ended_ = true;
  shard_.reset();
  full_.clear();
}

std::vector<std::string> RollingWriter::paths() {
  home().require("writer");
  const std::lock_guard lock(mutex_);
  return published_;
}

}  // namespace feedline
