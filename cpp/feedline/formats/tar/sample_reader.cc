#include "feedline/formats/tar/sample_reader.h"

#include <algorithm>
#include <utility>

#include "feedline/io/buffer_file.h"

namespace feedline::tar {
namespace {

const char* why_unreadable(Member::Kind kind) {
  if (kind == Member::Kind::kHardLink) return "a hard link; make the tar with --hard-dereference";
  if (kind == Member::Kind::kSymbolicLink)
    return "a symbolic link; make the tar with --dereference";
  return "stored in pieces; make the tar without --sparse and --multi-volume";
}

struct SampleFormat final : RecordFormat {
  explicit SampleFormat(WantedFields wanted) : wanted(std::move(wanted)) {}
  std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                     CursorOptions options) const override {
    return std::make_unique<SampleCursor>(std::move(file), wanted, std::move(options));
  }
  std::string key(const std::string& path, RecordPosition position) const override {
    return concat(path, ":", position.offset);
  }
  WantedFields wanted;
};

std::vector<uint64_t> sample_offsets(std::unique_ptr<File> file, const std::string& path) {
  const uint64_t size = file->size().value_or(0);
  SampleCursor cursor(std::move(file), std::vector<std::string>(), {.path = path});
  kSampleFraming.require_plain(cursor.compression(), path);
  std::vector<uint64_t> offsets;
  for (Record record; cursor.next(record);) {
    if (record.damage) throw Error(*record.damage);
    offsets.push_back(offsets.empty() ? 0 : record.position.offset);
  }
  offsets.push_back(size);
  return offsets;
}

}  // namespace

bool KeyHistory::add(std::string_view key, std::span<const Field> fields) {
  const std::hash<std::string_view> hash;
  size_t names = 0;  // a sum, since their order does not matter
  for (const Field& field : fields) names += hash(field.name);
  const auto known = fields_by_key_.find(hash(key));
  if (known != fields_by_key_.end()) return known->second == names;
  if (!is_full()) fields_by_key_.emplace(hash(key), names);
  return true;
}

SampleCursor::SampleCursor(std::unique_ptr<File> file, WantedFields wanted, CursorOptions options)
    : archive_(std::move(file)),
      wanted_(std::move(wanted)),
      options_(std::move(options)),
      position_(options_.start) {}

Compression SampleCursor::compression() {
  if (!compression_) at_position(options_.path, position_, [&] { open(); });
  return *compression_;
}

void SampleCursor::open() {
  const bool remote = archive_.file().is_remote();
  compression_ = archive_.open();
  if (options_.start.offset == 0) return;
  position_ = {};
  // A compressed file must be read through anyway, and a local one is quickly hopped over.
  if (!remote || is_compressed()) catch_up();
  if (position_.offset != options_.start.offset) {
    ahead_.reset();
    archive_.seek(options_.start.offset);
  }
  position_ = options_.start;
}

// Goes over the samples before the start, so that `history_` is as if reading had never stopped.
void SampleCursor::catch_up() {
  WantedFields wanted = std::exchange(wanted_, std::vector<std::string>());
  Record passed;
  while (position_.offset < options_.start.offset && !history_.is_full() && next(passed)) {
  }
  wanted_ = std::move(wanted);
}

std::optional<RecordStretch> SampleCursor::split_off(uint64_t most_bytes, uint64_t most_records) {
  // Of a smaller sample, the headers are most of the work.
  constexpr uint64_t kWorthSplitting = 32 << 10;
  if (failure_ || compression_ != Compression::kNone || !archive_.input().can_split() ||
      bytes_ < kWorthSplitting) {
    return std::nullopt;
  }
  std::vector<Outline> outlines;
  uint64_t bytes = 0;
  try {
    while (bytes < most_bytes && outlines.size() < most_records &&
           next(outline_.emplace().record)) {
      bytes += kBlock + (outline_->record.damage ? 0 : bytes_);
      outlines.push_back(std::move(*outline_));
    }
  } catch (const Error& error) {
    failure_ = error;
  }
  outline_.reset();
  if (outlines.empty()) return std::nullopt;
  const uint64_t count = outlines.size();
  return RecordStretch{
      outline_cursor(archive_.input().up_to(0), std::move(outlines), options_.path), count, bytes};
}

bool SampleCursor::next(Record& record) {
  if (failure_) throw Error(*failure_);
  compression();
  if (!at_position(options_.path, position_, [&] { return read(record); })) return false;
  record.position = position_;
  if (record.damage) {
    record.damage->locate(
        {.path = options_.path, .record = position_.record, .offset = position_.offset});
  }
  record.end = ahead_ ? ahead_->member.start : archive_.offset();
  position_ = {position_.record + 1, record.end};
  return true;
}

bool SampleCursor::read(Record& record) {
  record.damage = nullptr;
  try {
    return read_sample(record);
  } catch (const Error& error) {
    if (!error.is_fault_of_data()) throw;
    Error damage = in_sample(error);
    if (!options_.resynchronise || !pass_damage()) throw Error(damage);
    record.bytes = {};
    record.damage = std::make_unique<Error>(std::move(damage));
    return true;
  }
}

bool SampleCursor::read_sample(Record& record) {
  key_.reset();
  fields_.clear();
  bytes_ = 0;
  fault_.reset();
  if (!find_first_part()) return false;
  position_.offset = ahead_->member.start;
  key_ = ahead_->name.key;
  for (; ahead_ && ahead_->name.key == key_; look_ahead()) add_field();

  if (!history_.add(*key_, fields_)) {
    const auto has_dot = [](const Field& field) {
      return field.name.find('.') != std::string::npos;
    };
    note_fault(Code::kDataLoss,
               concat("its members lie apart, so the earlier ones gave an incomplete sample; "
                      "make the tar with --sort=name",
                      std::ranges::any_of(fields_, has_dot)
                          ? ". Note that a key ends at the first dot of a file's name"
                          : ""));
  }
  record.bytes = fault_ || outline_ ? Buffer() : pack_sample(*key_, fields_);
  if (outline_) {
    outline_->key = *key_;
    outline_->fields = std::move(fields_);
  }
  if (fault_) record.damage = std::make_unique<Error>(in_sample(*fault_));
  fields_.clear();
  return true;
}

// Sets `ahead_` to the next part of this archive.
void SampleCursor::look_ahead() {
  ahead_.reset();
  while (std::optional<Member> member = archive_.next()) {
    if (member->kind == Member::Kind::kEnd) return;
    if (member->kind == Member::Kind::kOther) continue;
    if (std::optional<SampleName> name = SampleName::of(member->name)) {
      ahead_ = {std::move(*member), std::move(*name)};
      return;
    }
  }
  ended_ = true;
}

// Goes on into the next of several joined archives, whose keys may start over.
bool SampleCursor::find_first_part() {
  while (!ahead_ && !ended_) {
    history_.clear();
    look_ahead();
  }
  return ahead_.has_value();
}

void SampleCursor::add_field() {
  const Member& member = ahead_->member;
  std::string& name = ahead_->name.field;
  if (fields_.size() == kMostFields) {
    return note_fault(Code::kResourceExhausted,
                      concat("it has more than ", kMostFields, " members, which is the limit"));
  }
  Buffer data;
  if (!wanted_ || std::ranges::find(*wanted_, name) != wanted_->end()) {
    if (member.kind != Member::Kind::kFile) {
      note_fault(Code::kInvalidArgument,
                 concat(quote(member.name), " is ", why_unreadable(member.kind)));
    } else if (name == kKeyField || std::ranges::count(fields_, name, &Field::name) > 0) {
      note_fault(Code::kInvalidArgument, concat("the field ", quote(name), " comes twice"));
    } else if ((bytes_ += member.size) > kDefaultMaxRecordBytes) {
      note_fault(Code::kResourceExhausted,
                 concat("it is larger than the limit of ", kDefaultMaxRecordBytes, " bytes"));
    } else if (!fault_ && outline_) {
      outline_->extents.push_back({fields_.size(), archive_.data_offset(member), member.size});
    } else if (!fault_) {
      data = archive_.read_data(member);
    }
  }
  fields_.push_back({std::move(name), std::move(data)});
}

// Moves past the first sample that follows damage. False if the file has nothing more to give.
bool SampleCursor::pass_damage() {
  ahead_.reset();
  while (archive_.find_header()) {
    try {
      look_ahead();
      // If the damage took its long name away, the first part has a key of its own.
      if (ahead_ && ahead_->member.name.size() == Header::kNameBytes) look_ahead();
      const std::string key = ahead_ ? ahead_->name.key : "";
      while (ahead_ && ahead_->name.key == key) look_ahead();
      return true;
    } catch (const Error& error) {
      if (!error.is_fault_of_data()) throw;
    }
  }
  return false;
}

void SampleCursor::note_fault(Code code, const std::string& reason) {
  if (!fault_) fault_.emplace(code, reason);
}

Error SampleCursor::in_sample(Error error) const {
  if (key_) error.reason = concat("in the sample ", quote(*key_), ", ", error.reason);
  return error;
}

FormatPtr sample_format(WantedFields wanted) {
  return std::make_shared<SampleFormat>(std::move(wanted));
}

const Framing kSampleFraming = {"FLTARIX1", kBlock, "read_webdataset", sample_offsets};

Buffer sample_in(const Buffer& extent, const WantedFields& wanted) {
  // The zeros end the archive, as the next sample's header would have ended this sample.
  SampleCursor cursor(buffer_file(Bytes(extent), /*zeros_after=*/2 * kBlock), wanted, {});
  Record record;
  try {
    if (!cursor.next(record)) fail_as_changed();
    if (record.damage) throw Error(*record.damage);
  } catch (Error& error) {
    error.place = {};  // the cursor knows only the place within the extent
    throw;
  }
  return std::move(record.bytes);
}

}  // namespace feedline::tar
