// Spreading records over several TFRecord files.
#pragma once

#include <atomic>
#include <deque>
#include <span>
#include <vector>

#include "feedline/formats/tfrecord/writer.h"

namespace feedline {

// Safe on several threads. Each shard is written atomically, as by a `TFRecordWriter`.
class ShardedWriter {
 public:
  virtual ~ShardedWriter() = default;

  const HomeProcess& home() const { return home_; }

  virtual void write(std::span<const std::string_view> payloads) = 0;
  // These two may be repeated.
  virtual void close() = 0;
  virtual void abandon() = 0;
  virtual std::vector<std::string> paths() = 0;

 private:
  HomeProcess home_;
};

// Deals the records out in turn to "prefix-00000-of-00010" and so on, which all appear on `close`.
class DealingWriter final : public ShardedWriter {
 public:
  DealingWriter(const std::string& prefix, size_t count, Compression compression,
                const StorePtr& store);

  void write(std::span<const std::string_view> payloads) override;
  void close() override;
  void abandon() override;
  std::vector<std::string> paths() override { return paths_; }

 private:
  std::vector<std::string> paths_;
  std::vector<std::unique_ptr<TFRecordWriter>> shards_;
  std::atomic<uint64_t> dealt_ = 0;
  std::mutex closing_;  // guards `ended_`
  bool ended_ = false;
};

// Fills "prefix-00000" and so on with at most `shard_bytes` before compression, or with one larger
// record. Each appears once it is full, or with `all_at_once` on `close`; `paths` has those that
// have.
class RollingWriter final : public ShardedWriter {
 public:
  RollingWriter(std::string prefix, uint64_t shard_bytes, Compression compression, StorePtr store,
                bool all_at_once);

  void write(std::span<const std::string_view> payloads) override;
  void close() override;
  void abandon() override;
  std::vector<std::string> paths() override;

 private:
  std::string path_of(size_t number) const;
  void begin_shard();
  void end_shard();
  void publish();

  const std::string prefix_;
  const uint64_t shard_bytes_;
  const Compression compression_;
  const StorePtr store_;
  const bool all_at_once_;
  std::mutex mutex_;  // guards all below
  std::vector<std::string> published_;
  std::deque<std::unique_ptr<TFRecordWriter>> full_;  // those that wait to appear
  std::unique_ptr<TFRecordWriter> shard_;             // null between shards
  uint64_t used_ = 0;
  bool ended_ = false;
};

}  // namespace feedline
