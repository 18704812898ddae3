#include "feedline/formats/tfrecord/reader.h"

#include "feedline/io/file_kind.h"

namespace feedline {
namespace {

constexpr const char* kBadLength = "the file is damaged: the length of a record fails its checksum";
constexpr const char* kBadPayload = "the file is damaged: the data of a record fails its checksum";

[[noreturn]] void refuse_cut(uint64_t present, uint64_t length) {
  fail(Code::kDataLoss, "the file is cut short: it ends after ", present, " of a record's ",
       length + kRecordFraming, " bytes");
}

bool matches_footer(uint32_t crc, const char* footer) {
  return masked(crc) == load<uint32_t>(footer);
}

struct TFRecordFormat final : RecordFormat {
  explicit TFRecordFormat(TFRecordOptions format) : format(format) {}
  std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                     CursorOptions options) const override {
    return std::make_unique<TFRecordCursor>(std::move(file), format, std::move(options));
  }
  std::string key(const std::string& path, RecordPosition position) const override {
    return concat(path, ":", position.offset);
  }
  TFRecordOptions format;
};

}  // namespace

std::optional<Compression> tfrecord_compression(std::string_view start) {
  if (has_sound_header(start)) return Compression::kNone;
  const Compression sniffed = sniff_compression(start);
  // Text can begin like a zlib stream, and so can a length: but that ends in zeros.
  const bool doubtful =
      sniffed == Compression::kZlib && start.size() >= 8 &&
      ((foreign_kind(start) && (start[1] & 0x80) == 0) || load<uint32_t>(start.data() + 4) == 0);
  if (sniffed == Compression::kNone || doubtful) return std::nullopt;
  return sniffed;
}

std::string_view checked_payload(std::string_view framed) {
  if (!has_sound_header(framed)) fail(Code::kDataLoss, kBadLength);
  const auto length = load<uint64_t>(framed.data());
  if (framed.size() < kRecordFraming || length != framed.size() - kRecordFraming) {
    fail_as_changed();
  }
  const std::string_view payload = framed.substr(kRecordHeader, length);
  if (!matches_footer(crc32c(payload), payload.data() + length)) fail(Code::kDataLoss, kBadPayload);
  return payload;
}

TFRecordCursor::TFRecordCursor(std::unique_ptr<File> file, TFRecordOptions format,
                               CursorOptions options)
    : input_(std::move(file)),
      format_(format),
      options_(std::move(options)),
      position_(options_.start) {}

TFRecordCursor::TFRecordCursor(Input input, TFRecordOptions format, CursorOptions options,
                               uint64_t end)
    : input_(std::move(input)),
      format_(format),
      options_(std::move(options)),
      position_(options_.start),
      end_(end),
      compression_(Compression::kNone) {}

Compression TFRecordCursor::open() {
  if (compression_) return *compression_;
  std::string_view start = input_.peek(kRecordHeader);
  if (!has_sound_header(start)) start = input_.peek(kKindBytes);
  const std::optional<Compression> found = tfrecord_compression(start);
  const std::optional<Compression> asked = format_.compression;
  if (asked && found && *asked != *found) {
    fail(Code::kDataLoss, "the file looks ",
         *found == Compression::kNone ? "like plain, uncompressed TFRecords"
                                      : concat(*found, "-compressed"),
         ", but was opened with compression=",
         *asked == Compression::kNone ? "None" : quote(to_string(*asked)),
         "; pass compression='auto'");
  }
  compression_ = found.value_or(Compression::kNone);
  if (asked && !found && !foreign_kind(start)) compression_ = asked;
  if (compression_ != Compression::kNone)
    input_ = Input(inflated(std::move(input_), *compression_));
  return *compression_;
}

Compression TFRecordCursor::compression() {
  return at_position(options_.path, position_, [&] { return open(); });
}

std::optional<uint64_t> TFRecordCursor::read_header() {
  if (input_.offset() != position_.offset && !input_.seek(position_.offset)) {
    fail(Code::kDataLoss, "the file is cut short: it ends before the place to read from");
  }
  const std::string_view shown = input_.peek(kRecordHeader);
  if (shown.empty()) return std::nullopt;
  if (!has_sound_header(shown)) refuse_header(shown);
  const auto length = load<uint64_t>(shown.data());
  if (length > format_.max_record_bytes) {
    fail(Code::kResourceExhausted, "the record has ", length,
         " bytes, more than max_record_bytes=", format_.max_record_bytes);
  }
  return length;
}

void TFRecordCursor::refuse_header(std::string_view shown) const {
  if (position_.offset == 0) {
    if (const FileKind* kind = foreign_kind(shown)) {
      fail(Code::kDataLoss, "this is not a TFRecord file: ",
           compression_ == Compression::kNone ? "" : "once decompressed, ", "it looks like ",
           *kind);
    }
  }
  if (shown.size() < kRecordHeader) {
    fail(Code::kDataLoss, "the file is cut short: it ends ", shown.size(),
         " bytes into the header of a record");
  }
  fail(Code::kDataLoss, kBadLength,
       position_.offset == 0 ? ", or this is not a TFRecord file" : "");
}

Buffer TFRecordCursor::read_payload(uint64_t length) {
  const uint64_t start = input_.offset();
  const uint64_t framed = length + kRecordFraming;
  if (framed > Input::kWindow) {
    if (const std::optional<uint64_t> size = input_.file().size()) {
      if (start + framed > *size) refuse_cut(*size - std::min(start, *size), length);
      input_.advance(kRecordHeader);
      uint32_t crc = 0;
      Buffer payload =
          input_.take(length, [&](std::string_view piece) { crc = crc32c(piece, crc); });
      const bool sound = matches_footer(crc, input_.peek(kRecordFooter).data());
      input_.seek(sound ? start + framed : start);
      return sound ? std::move(payload) : Buffer();
    }
  }
  const std::string_view shown = input_.peek(framed);
  if (shown.size() < framed) refuse_cut(shown.size(), length);
  const std::string_view payload = shown.substr(kRecordHeader, length);
  if (!matches_footer(crc32c(payload), payload.data() + length)) return {};
  Buffer copy = Buffer::for_record(length);
  std::memcpy(copy.data(), payload.data(), length);
  input_.advance(framed);
  return copy;
}

void TFRecordCursor::note_damage(Record& record, Error damage) const {
  damage.locate({.path = options_.path, .record = position_.record, .offset = position_.offset});
  record.damage = std::make_unique<Error>(std::move(damage));
}

// Stops at the next header that passes its checksum, or at the end of the file.
void TFRecordCursor::find_sound_record(uint64_t from) {
  input_.seek(from);
  while (true) {
    const std::string_view shown = input_.peek(kRecordHeader);
    if (shown.size() < kRecordHeader) return input_.advance(shown.size());
    size_t at = 0;
    for (; at + kRecordHeader <= shown.size(); ++at) {
      const bool plausible = load<uint64_t>(shown.data() + at) <= format_.max_record_bytes;
      if (plausible && has_sound_header(shown.substr(at))) return input_.advance(at);
    }
    input_.advance(at);
  }
}

// Bytes may have gone missing, so that the next record starts inside this one.
void TFRecordCursor::pass_damaged_payload(uint64_t length) {
  const uint64_t framed = length + kRecordFraming;
  const std::string_view after = input_.peek(framed + kRecordHeader).substr(framed);
  const bool length_holds = after.empty() || has_sound_header(after);
  find_sound_record(position_.offset + (length_holds ? framed : kRecordHeader));
}

bool TFRecordCursor::read(Record& record) {
  if (!compression_) open();
  if (position_.offset == end_) return false;
  if (end_ && position_.offset > *end_) fail_as_changed();
  record.position = position_;
  record.damage = nullptr;
  try {
    const std::optional<uint64_t> length = read_header();
    if (!length) return false;
    record.end = position_.offset + *length + kRecordFraming;
    record.bytes = read_payload(*length);
    if (record.bytes) return true;
    note_damage(record, Error(Code::kDataLoss, kBadPayload));
    if (options_.resynchronise) pass_damaged_payload(*length);
  } catch (const Error& error) {
    const bool passable = error.is_fault_of_data() && error.code != Code::kNotFound;
    if (!options_.resynchronise || !passable || input_.offset() != position_.offset) throw;
    note_damage(record, error);
    find_sound_record(position_.offset + 1);
    if (input_.offset() == position_.offset) throw;
  }
  if (options_.resynchronise) record.end = input_.offset();
  return true;
}

bool TFRecordCursor::next(Record& record) {
  if (!at_position(options_.path, position_, [&] { return read(record); })) return false;
  position_ = {position_.record + 1, record.end};
  input_.trim();
  return true;
}

void TFRecordCursor::spare_reads_after(uint64_t length) {
  constexpr uint64_t kWorthHopping = 16 << 10;
  input_.set_sparing(length > kWorthHopping && input_.can_split());
}

// A record is taken only if a sound header or the end follows it. Then no damage to its payload can
// move the place of the next one.
std::optional<RecordStretch> TFRecordCursor::split_off(uint64_t most_bytes, uint64_t most_records) {
  if (compression_ != Compression::kNone || !input_.can_split()) return std::nullopt;
  const RecordPosition start = position_;
  RecordPosition end = start;
  try {
    std::optional<uint64_t> length = read_header();
    while (length && end.offset - start.offset < most_bytes &&
           end.record - start.record < most_records) {
      spare_reads_after(*length);
      position_ = {end.record + 1, end.offset + *length + kRecordFraming};
      length = read_header();
      end = position_;
    }
  } catch (const Error&) {
    position_ = end;  // `next` meets it again, in its turn
  }
  input_.set_sparing(false);
  if (end.record == start.record) return std::nullopt;
  CursorOptions options = options_;
  options.start = start;
  return RecordStretch{std::make_unique<TFRecordCursor>(input_.up_to(end.offset), format_,
                                                        std::move(options), end.offset),
                       end.record - start.record, end.offset - start.offset};
}

bool TFRecordCursor::skip() {
  return at_position(options_.path, position_, [&] {
    if (!compression_) open();
    const std::optional<uint64_t> length = read_header();
    if (!length) return false;
    const uint64_t end = position_.offset + *length + kRecordFraming;
    if (!input_.seek(end)) refuse_cut(input_.offset() - position_.offset, *length);
    spare_reads_after(*length);
    position_ = {position_.record + 1, end};
    return true;
  });
}

FormatPtr tfrecord_format(TFRecordOptions options) {
  return std::make_shared<TFRecordFormat>(options);
}

}  // namespace feedline
