#include "feedline/formats/plain_formats.h"

#include "feedline/io/input.h"

namespace feedline {
namespace {

void check_size(uint64_t size) {
  if (size <= kDefaultMaxRecordBytes) return;
  fail(Code::kResourceExhausted, "the file is larger than the limit of ", kDefaultMaxRecordBytes,
       " bytes");
}

// Keeps the position, and names it in errors.
class PlainCursor : public RecordCursor {
 public:
  PlainCursor(std::unique_ptr<File> file, CursorOptions options)
      : input_(std::move(file)), position_(options.start), path_(std::move(options.path)) {}

  bool next(Record& record) final {
    if (!at_position(path_, position_, [&] { return read(record); })) return false;
    record.position = position_;
    position_ = {position_.record + 1, record.end};
    return true;
  }

 protected:
  // Sets `bytes` and `end`; may move `position_` on to where the record starts.
  virtual bool read(Record& record) = 0;

  Input input_;
  RecordPosition position_;

 private:
  std::string path_;
};

class WholeFileCursor final : public PlainCursor {
 public:
  using PlainCursor::PlainCursor;

 private:
  bool read(Record& record) override {
    if (position_.record > 0) return false;
    if (const uint64_t size = input_.file().size().value_or(0); size > 0) {
      check_size(size);
      record.bytes = input_.take(size);
    } else {
      const std::string_view all = input_.peek(kDefaultMaxRecordBytes + 1);
      check_size(all.size());
      record.bytes = Buffer::copy_of(all);
    }
    record.end = record.bytes.size();
    return true;
  }
};

class FixedLengthCursor final : public PlainCursor {
 public:
  FixedLengthCursor(std::unique_ptr<File> file, CursorOptions options, FixedLengthLayout layout)
      : PlainCursor(std::move(file), std::move(options)), layout_(layout) {
    if (is_compressed()) input_ = Input(inflated(std::move(input_), layout.compression));
  }

  bool is_compressed() const override { return layout_.compression != Compression::kNone; }

 private:
  bool read(Record& record) override {
    const auto [size, header, footer, hop, compression] = layout_;
    position_.offset = header + position_.record * hop;
    const bool reached = input_.seek(position_.offset);
    const std::string_view shown = input_.peek(size + footer);
    if (shown.size() >= size + footer) {
      record.bytes = Buffer::copy_of(shown.substr(0, size));
      record.end = position_.offset + size;
      return true;
    }
    if (position_.record == 0 && input_.offset() + shown.size() == 0) return false;
    if (position_.record == 0 && (!reached || shown.size() < footer)) {
      fail(Code::kDataLoss, "the file is cut short: it is smaller than its header and footer");
    }
    // Where records overlap, the last one has already covered the start of this one.
    const uint64_t covered = position_.record > 0 && hop < size ? size - hop : 0;
    if (shown.size() <= footer + covered) return false;
    fail(Code::kDataLoss, "the file is cut short: its last record has ", shown.size() - footer,
         " of ", size, " bytes");
  }

  FixedLengthLayout layout_;
};

struct WholeFileFormat final : RecordFormat {
  std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                     CursorOptions options) const override {
    return std::make_unique<WholeFileCursor>(std::move(file), std::move(options));
  }
  std::string key(const std::string& path, RecordPosition) const override { return path; }
};

struct FixedLengthFormat final : RecordFormat {
  explicit FixedLengthFormat(FixedLengthLayout layout) : layout(layout) {}
  std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                     CursorOptions options) const override {
    return std::make_unique<FixedLengthCursor>(std::move(file), std::move(options), layout);
  }
  std::string key(const std::string& path, RecordPosition position) const override {
    return concat(path, ":", position.record);
  }
  FixedLengthLayout layout;
};

}  // namespace

FormatPtr whole_file_format() { return std::make_shared<WholeFileFormat>(); }

FormatPtr fixed_length_format(FixedLengthLayout layout) {
  return std::make_shared<FixedLengthFormat>(layout);
}

Buffer read_whole_file(const std::string& name, const StorePtr& store) {
  Record record;
  WholeFileCursor(open_file(name, store), {.path = name}).next(record);
  return std::move(record.bytes);
}

}  // namespace feedline
