#include "feedline/formats/text_lines.h"

#include "feedline/io/compression.h"
#include "feedline/io/file_kind.h"
#include "feedline/io/input.h"
#include "feedline/value/utf8.h"

namespace feedline {
namespace {

// Files that were joined keep their byte-order marks, at the start of a line.
bool is_blank(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  return line.find_first_not_of(" \t\v\f\r") == std::string_view::npos;
}

// Without a byte-order mark, it shows by the zeros between its ASCII letters.
bool looks_like_utf16(std::string_view start) {
  return start.size() >= 4 && (start[0] == 0) != (start[1] == 0) &&
         (start[0] == 0) == (start[2] == 0) && (start[1] == 0) == (start[3] == 0);
}

class TextLineCursor final : public RecordCursor {
 public:
  TextLineCursor(std::unique_ptr<File> file, TextLineOptions format, CursorOptions options)
      : input_(std::move(file)),
        format_(format),
        position_(options.start),
        path_(std::move(options.path)) {}

  bool next(Record& record) override {
    if (!at_position(path_, position_, [&] { return read(record); })) return false;
    record.position = position_;
    position_ = {position_.record + 1, record.end};
    return true;
  }

  bool is_compressed() const override { return compression_ > Compression::kNone; }

 private:
  // Moves `position_` on to the line that it reads.
  bool read(Record& record) {
    if (!compression_)
      compression_ = format_.inflate ? inflate_by_content(input_) : Compression::kNone;
    if (position_.offset == 0) check_start();
    while (input_.seek(position_.offset)) {
      std::string_view line = next_line();
      if (line.empty() || (line == "\r" && !format_.lone_cr_ends_line)) break;
      record.end = position_.offset + line.size();
      if (line.ends_with('\n')) line.remove_suffix(1);
      if (line.ends_with('\r')) line.remove_suffix(1);
      if (position_.record >= format_.header_lines && !(format_.skip_blank && is_blank(line))) {
        record.damage = format_.gives_text && !is_utf8(line) ? bad_text(line) : nullptr;
        record.bytes = record.damage ? Buffer() : Buffer::copy_of(line);
        input_.advance(record.end - position_.offset);
        input_.trim();
        return true;
      }
      position_ = {position_.record + 1, record.end};
    }
    return false;
  }

  std::unique_ptr<Error> bad_text(std::string_view line) const {
    return std::make_unique<Error>(
        Code::kInvalidArgument,
        concat(describe_bad_utf8(line),
               "; save the file as UTF-8, or read bytes with a TextLineReader"),
        Place{path_, position_.record, position_.offset});
  }

  // Also moves past a byte-order mark. It waits for no more of a pipe than that would take.
  void check_start() {
    const std::string_view start = input_.peek(kByteOrderMark.size());
    const bool marked = start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
    if (marked || (format_.inflate && looks_like_utf16(start) && !foreign_kind(start))) {
      reject("the file looks like UTF-16 text; save it as UTF-8");
    }
    if (const Compression found = sniff_compression(start);
        !format_.inflate && (found == Compression::kGzip || found == Compression::kZstd)) {
      fail(Code::kDataLoss, "the file looks like ", found,
           " rather than text; decompress it first, or read it with read_lines");
    }
    const FileKind* kind = format_.inflate ? foreign_kind(start) : nullptr;
    if (kind != nullptr && (kind->id == "lfs" || !looks_like_text(start))) {
      fail(Code::kDataLoss,
           "this is not a file of lines: ", is_compressed() ? "once decompressed, " : "",
           "it looks like ", *kind);
    }
    if (start.starts_with(kByteOrderMark)) position_.offset = kByteOrderMark.size();
  }

  // With its ending, if it has one.
  std::string_view next_line() {
    for (size_t searched = 0;;) {
      const std::string_view shown = input_.peek(searched + 1);
      const size_t end = find_ending(shown, searched);
      if (end != std::string_view::npos) return up_to_ending(shown, end);
      if (shown.size() == searched) return checked_last_line(shown);
      searched = shown.size();
      if (searched >= kDefaultMaxRecordBytes) {
        fail(Code::kResourceExhausted, "the line is larger than the limit of ",
             kDefaultMaxRecordBytes, " bytes");
      }
    }
  }

  size_t find_ending(std::string_view shown, size_t from) const {
    if (!format_.lone_cr_ends_line) return shown.find('\n', from);
    // In steps, or each line of a file without line feeds would search the whole window for one.
    constexpr size_t kStep = 1024;
    for (; from < shown.size(); from += kStep) {
      const std::string_view piece = shown.substr(from, kStep);
      const size_t feed = piece.find('\n');
      const size_t end = std::min(feed, piece.substr(0, feed).find('\r'));
      if (end != std::string_view::npos) return from + end;
    }
    return std::string_view::npos;
  }

  std::string_view up_to_ending(std::string_view shown, size_t end) {
    if (shown[end] == '\n') return shown.substr(0, end + 1);
    shown = input_.peek(end + 2);
    return shown.substr(0, shown.substr(end).starts_with("\r\n") ? end + 2 : end + 1);
  }

  std::string_view checked_last_line(std::string_view line) const {
    if (position_.record == 0 && line.substr(0, line.size() - 1).find('\r') != line.npos) {
      reject("the file's lines seem to end in CR alone; save it with LF or CRLF");
    }
    return line;
  }

  Input input_;
  TextLineOptions format_;
  RecordPosition position_;
  std::string path_;
  std::optional<Compression> compression_;  // set once the file is open
};

struct TextLineFormat final : RecordFormat {
  explicit TextLineFormat(TextLineOptions format) : format(format) {}
  std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                     CursorOptions options) const override {
    return std::make_unique<TextLineCursor>(std::move(file), format, std::move(options));
  }
  std::string key(const std::string& path, RecordPosition position) const override {
    return concat(path, ":", position.record + 1);
  }
  Bytes::Kind record_kind() const override {
    return format.gives_text ? Bytes::Kind::kText : Bytes::Kind::kBinary;
  }
  TextLineOptions format;
};

}  // namespace

FormatPtr text_line_format(TextLineOptions options) {
  return std::make_shared<TextLineFormat>(options);
}

}  // namespace feedline
