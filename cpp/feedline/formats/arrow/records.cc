#include "feedline/formats/arrow/records.h"

#include <algorithm>

#include "feedline/formats/arrow/columns.h"

namespace feedline {
namespace {

// Rows are packed about this many bytes at a time, which stay in the cache meanwhile.
constexpr uint64_t kSliceBytes = 64 << 10;
constexpr int64_t kMostSliceRows = 256;

class ArrowCursor final : public RecordCursor {
 public:
  ArrowCursor(std::shared_ptr<const ArrowRecords> records, OpenArrow open,
              std::unique_ptr<File> file, CursorOptions options)
      : records_(std::move(records)),
        open_(std::move(open)),
        file_(std::move(file)),
        options_(std::move(options)),
        row_(options_.start.record) {}

  bool next(Record& record) override {
    record.damage = nullptr;
    if (taken_ == packed_.size()) {
      if (!find_row()) return false;
      pack_slice(record);
    }
    record.position = {row_++, 0};
    record.end = 0;
    record.bytes = record.damage ? Buffer() : std::move(packed_[taken_++]);
    return true;
  }

  bool is_compressed() const override { return true; }  // since decoding is the cost
  uint64_t held_bytes() const override { return piece_.bytes + piece_.decoder_bytes; }

 private:
  uint64_t end_of_piece() const { return piece_.first_row + piece_.rows.get()->length; }

  // Decodes up to the piece that holds `row_`. False at the end.
  bool find_row() {
    try {
      if (!pieces_) pieces_ = open_(std::move(file_), options_);
      while (!piece_.rows || row_ >= end_of_piece()) {
        piece_ = {};
        std::optional<ArrowPiece> piece = pieces_();
        if (!piece) return false;
        piece_ = std::move(*piece);
        row_ = std::max(row_, piece_.first_row);
      }
      return true;
    } catch (Error& error) {
      error.locate({.path = options_.path});
      throw;
    }
  }

  // A slice that fails is done again row by row, which finds the rows at fault.
  void pack_slice(Record& record) {
    const ArrowArray& batch = *piece_.rows.get();
    const auto begin = static_cast<int64_t>(row_ - piece_.first_row);
    const auto fitting = std::min(
        static_cast<int64_t>(kSliceBytes * batch.length / (piece_.bytes + 1)), fitted_lately_);
    const int64_t count =
        row_ < singly_until_
            ? 1
            : std::clamp<int64_t>(fitting, 1, std::min(kMostSliceRows, batch.length - begin));
    packed_.clear();
    taken_ = 0;
    try {
      packed_ = records_->pack(batch, begin, begin + count);
      uint64_t bytes = 1;
      for (const Buffer& row : packed_) bytes += row.size();
      fitted_lately_ = static_cast<int64_t>(kSliceBytes * count / bytes);
    } catch (Error& error) {
      singly_until_ = std::max(singly_until_, row_ + count);
      if (count > 1) return pack_slice(record);
      error.locate({.path = options_.path, .record = row_});
      record.damage = std::make_unique<Error>(error);
    }
  }

  std::shared_ptr<const ArrowRecords> records_;
  OpenArrow open_;
  std::unique_ptr<File> file_;  // until `pieces_` has it
  CursorOptions options_;
  ArrowPieces pieces_;
  ArrowPiece piece_;
  uint64_t row_;  // the next, in the file
  uint64_t singly_until_ = 0;
  // Rows that share a dictionary's entry take more than their piece tells.
  int64_t fitted_lately_ = 1;
  std::vector<Buffer> packed_;
  size_t taken_ = 0;
};

ArrowOptions borrowing(ArrowOptions options) {
  options.borrows = true;  // since rows are packed while their piece is held
  return options;
}

class ArrowFormat final : public RecordFormat {
 public:
  ArrowFormat(std::shared_ptr<const ArrowRecords> records, OpenArrow open)
      : records_(std::move(records)), open_(std::move(open)) {}

  std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                     CursorOptions options) const override {
    return std::make_unique<ArrowCursor>(records_, open_, std::move(file), std::move(options));
  }
  std::string key(const std::string& path, RecordPosition position) const override {
    return concat(path, ":", position.record);
  }
  bool has_offsets() const override { return false; }

 private:
  std::shared_ptr<const ArrowRecords> records_;
  OpenArrow open_;
};

}  // namespace

ArrowRecords::ArrowRecords(const ArrowSchema& schema, const ArrowOptions& options)
    : field_(ArrowField::of(schema, borrowing(options))), layout_(arrow_columns(field_, {})) {
  if (field_.kind != ArrowField::Kind::kStruct) reject("the rows of a file must have columns");
}

Dict ArrowRecords::parse(const Bytes& record) const {
  return std::move(*layout_.unpack(record).get<Dict>());
}

Dict ArrowRecords::parse_batch(std::span<const Bytes> records, RowFailures& /*failures*/) const {
  return std::move(*layout_.unpack_columns(records).get<Dict>());
}

std::vector<Buffer> ArrowRecords::pack(const ArrowArray& batch, int64_t begin, int64_t end) const {
  const ArrowRun run = {&batch, begin, end};
  return layout_.pack(arrow_columns(field_, {&run, 1}), 0, end - begin);
}

FormatPtr arrow_format(std::shared_ptr<const ArrowRecords> records, OpenArrow open) {
  return std::make_shared<ArrowFormat>(std::move(records), std::move(open));
}

}  // namespace feedline
