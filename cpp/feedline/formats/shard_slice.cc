#include "feedline/formats/shard_slice.h"

namespace feedline {
namespace {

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

  bool is_compressed() const override { return cursor_->is_compressed(); }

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

}  // namespace

std::unique_ptr<RecordCursor> sliced(std::unique_ptr<RecordCursor> cursor, ShardSlice slice,
                                     const CursorOptions& options) {
  return std::make_unique<SlicedCursor>(std::move(cursor), slice, options);
}

}  // namespace feedline
