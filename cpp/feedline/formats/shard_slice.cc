#include "feedline/formats/shard_slice.h"

namespace feedline {
namespace {

struct ShardSlice {
  uint64_t begin;
  uint64_t end;
  uint64_t total;  // what the metadata says the file holds
};

class SlicedCursor final : public RecordCursor {
 public:
  SlicedCursor(std::unique_ptr<RecordCursor> cursor, ShardSlice slice, const CursorOptions& options)
      : cursor_(std::move(cursor)),
        slice_(slice),
        path_(options.path),
        seen_(options.start.record) {}

  bool next(Record& record) override {
    while (seen_ < slice_.end) {
      if (!cursor_->next(record)) refuse_count();
      if (seen_++ >= slice_.begin) return true;
    }
    if (slice_.end < slice_.total) return false;
    while (cursor_->next(record)) ++seen_;
    if (seen_ != slice_.total) refuse_count();
    return false;
  }

  std::optional<RecordStretch> split_off(uint64_t most_bytes, uint64_t most_records) override {
    if (seen_ < slice_.begin || seen_ >= slice_.end) return std::nullopt;
    auto stretch = cursor_->split_off(most_bytes, std::min(most_records, slice_.end - seen_));
    if (stretch) seen_ += stretch->records;
    return stretch;
  }

  bool is_compressed() const override { return cursor_->is_compressed(); }
  uint64_t held_bytes() const override { return cursor_->held_bytes(); }

 private:
  [[noreturn]] void refuse_count() const {
    throw Error(Code::kDataLoss,
                concat("the shard holds ", seen_, " records, but dataset_info.json says ",
                       slice_.total, "; read_tfrecords reads the file as it is"),
                {.path = path_});
  }

  std::unique_ptr<RecordCursor> cursor_;
  ShardSlice slice_;
  std::string path_;
  uint64_t seen_;
};

class SlicedFormat final : public RecordFormat {
 public:
  explicit SlicedFormat(FormatPtr whole) : whole_(std::move(whole)) {}

  std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                     CursorOptions options) const override {
    const ShardSlice slice = {options.part.at(0), options.part.at(1), options.part.at(2)};
    return std::make_unique<SlicedCursor>(whole_->open(std::move(file), options), slice, options);
  }

  std::string key(const std::string& path, RecordPosition position) const override {
    return whole_->key(path, position);
  }

  bool has_offsets() const override { return whole_->has_offsets(); }
  Bytes::Kind record_kind() const override { return whole_->record_kind(); }

 private:
  FormatPtr whole_;
};

}  // namespace

FormatPtr sliced_format(FormatPtr format) {
  return std::make_shared<SlicedFormat>(std::move(format));
}

}  // namespace feedline
