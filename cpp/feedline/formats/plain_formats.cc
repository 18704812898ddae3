#include "feedline/formats/plain_formats.h"

#include "feedline/io/compression.h"
#include "feedline/io/input.h"

namespace feedline {
namespace {

void check_size(uint64_t size, std::string_view what) {
  if (size <= kDefaultMaxRecordBytes) return;
  fail(Code::kResourceExhausted, "the ", what, " is larger than the limit of ",
       kDefaultMaxRecordBytes, " bytes");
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
      check_size(size, "file");
      record.bytes = input_.take(size);
    } else {
      const std::string_view all = input_.peek(kDefaultMaxRecordBytes + 1);
      check_size(all.size(), "file");
      record.bytes = Buffer::copy_of(all);
    }
    record.end = record.bytes.size();
    return true;
  }
};

class TextLineCursor final : public PlainCursor {
 public:
  TextLineCursor(std::unique_ptr<File> file, CursorOptions options, uint64_t header_lines)
      : PlainCursor(std::move(file), std::move(options)), header_lines_(header_lines) {}

 private:
  bool read(Record& record) override {
    if (position_.offset == 0) skip_byte_order_mark();
    while (input_.seek(position_.offset)) {
      std::string_view line = next_line();
      if (line.empty() || line == "\r") break;
      record.end = position_.offset + line.size();
      if (position_.record < header_lines_) {
        position_ = {position_.record + 1, record.end};
        continue;
      }
      if (line.ends_with('\n')) line.remove_suffix(1);
      if (line.ends_with('\r')) line.remove_suffix(1);
      record.bytes = Buffer::copy_of(line);
      return true;
    }
    return false;
  }

  void skip_byte_order_mark() {
    const std::string_view start = input_.peek(3);
    if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
      reject("the file looks like UTF-16 text; save it as UTF-8");
    }
    if (sniff_compression(start) == Compression::kGzip) {
      fail(Code::kDataLoss, "the file looks like gzip rather than text; decompress it first");
    }
    if (start.starts_with("\xef\xbb\xbf")) position_.offset = 3;
  }

  // With its line feed, if it has one.
  std::string_view next_line() {
    for (size_t searched = 0;;) {
      const std::string_view shown =
          input_.peek(searched < Input::kWindow ? searched + 1 : 2 * searched);
      const size_t end = shown.find('\n', searched);
      if (end != std::string_view::npos) return shown.substr(0, end + 1);
      if (shown.size() == searched) return checked_last_line(shown);
      searched = shown.size();
      check_size(searched, "line");
    }
  }

  std::string_view checked_last_line(std::string_view line) const {
    if (position_.record == 0 && line.substr(0, line.size() - 1).find('\r') != line.npos) {
      reject("the file's lines seem to end in CR alone; save it with LF or CRLF");
    }
    return line;
  }

  uint64_t header_lines_;
};

class FixedLengthCursor final : public PlainCursor {
 public:
  FixedLengthCursor(std::unique_ptr<File> file, CursorOptions options, FixedLengthLayout layout)
      : PlainCursor(std::move(file), std::move(options)), layout_(layout) {}

 private:
  bool read(Record& record) override {
    const auto [size, header, footer, hop] = layout_;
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

struct TextLineFormat final : RecordFormat {
  explicit TextLineFormat(uint64_t header_lines) : header_lines(header_lines) {}
  std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                     CursorOptions options) const override {
    return std::make_unique<TextLineCursor>(std::move(file), std::move(options), header_lines);
  }
  std::string key(const std::string& path, RecordPosition position) const override {
    return concat(path, ":", position.record + 1);
  }
  uint64_t header_lines;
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

FormatPtr text_line_format(uint64_t skip_header_lines) {
  return std::make_shared<TextLineFormat>(skip_header_lines);
}

FormatPtr fixed_length_format(FixedLengthLayout layout) {
  return std::make_shared<FixedLengthFormat>(layout);
}

Buffer read_whole_file(const std::string& name) {
  Record record;
  WholeFileCursor(open_file(name), {.path = name}).next(record);
  return std::move(record.bytes);
}

}  // namespace feedline
