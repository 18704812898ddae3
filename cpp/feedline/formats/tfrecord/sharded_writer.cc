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

bool DealingWriter::abandon() {
  if (!home().is_current()) return false;
  const std::lock_guard lock(closing_);
  ended_ = true;
  bool dropped = false;
  for (const auto& shard : shards_) dropped |= shard->abandon();
  return dropped;
}

RollingWriter::RollingWriter(std::string prefix, uint64_t shard_bytes, Compression compression,
                             StorePtr store)
    : prefix_(std::move(prefix)),
      shard_bytes_(shard_bytes),
      compression_(compression),
      store_(std::move(store)),
      shard_(std::make_unique<TFRecordWriter>(next_path(), compression, true, store_)) {}

std::string RollingWriter::next_path() const {
  return concat(prefix_, "-", five_digits(published_.size()));
}

// A shard that fails stays in place, so that every later call fails too.
void RollingWriter::publish() {
  shard_->close();
  shard_.reset();
  published_.push_back(next_path());
  used_ = 0;
}

void RollingWriter::write(std::span<const std::string_view> payloads) {
  home().require("writer");
  const std::lock_guard lock(mutex_);
  if (ended_) throw Error(Code::kFailedPrecondition, "the writer is closed", {.path = prefix_});
  for (const std::string_view payload : payloads) {
    const uint64_t size = payload.size() + kRecordFraming;
    if (used_ > 0 && used_ + size > shard_bytes_) publish();
    if (!shard_) shard_ = std::make_unique<TFRecordWriter>(next_path(), compression_, true, store_);
    shard_->write(payload);
    used_ += size;
    if (used_ >= shard_bytes_) publish();
  }
}

void RollingWriter::close() {
  home().require("writer");
  const std::lock_guard lock(mutex_);
  if (shard_) publish();
  ended_ = true;
}

bool RollingWriter::abandon() {
  if (!home().is_current()) return false;
  const std::lock_guard lock(mutex_);
  ended_ = true;
  return std::exchange(shard_, nullptr) != nullptr;
}

std::vector<std::string> RollingWriter::paths() {
  home().require("writer");
  const std::lock_guard lock(mutex_);
  return published_;
}

}  // namespace feedline
