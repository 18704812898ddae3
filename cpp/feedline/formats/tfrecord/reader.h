// Reading TFRecord files. A record is its length (8 bytes), the masked CRC of that length (4), the
// payload, and the masked CRC of the payload (4).
#pragma once

#include "feedline/formats/record_format.h"
#include "feedline/io/compression.h"
#include "feedline/io/crc32c.h"
#include "feedline/io/input.h"
#include "feedline/memory/bytes.h"

namespace feedline {

inline constexpr size_t kRecordHeader = 12;
inline constexpr size_t kRecordFooter = 4;
inline constexpr size_t kRecordFraming = kRecordHeader + kRecordFooter;

// Whether `bytes` begin with a length and its checksum.
inline bool has_sound_header(std::string_view bytes) {
  return bytes.size() >= kRecordHeader &&
         masked_crc32c(bytes.substr(0, 8)) == load<uint32_t>(bytes.data() + 8);
}

// The payload of one whole framed record, whose checksums it tests. Throws kDataLoss.
std::string_view checked_payload(std::string_view framed);

// How a TFRecord file is compressed, as far as its start tells; nothing if that is damaged or
// foreign.
std::optional<Compression> tfrecord_compression(std::string_view start);

struct TFRecordOptions {
  std::optional<Compression> compression = {};  // told from the contents if not given
  uint64_t max_record_bytes = kDefaultMaxRecordBytes;
};

class TFRecordCursor final : public RecordCursor {
 public:
  TFRecordCursor(std::unique_ptr<File> file, TFRecordOptions format, CursorOptions options);
  // For the records of a plain file that lie ahead of the offset `end`.
  TFRecordCursor(Input input, TFRecordOptions format, CursorOptions options, uint64_t end);

  // A wrong payload checksum gives a record with `damage`. So does any damaged stretch when
  // resynchronising; it counts as one record.
  bool next(Record& record) override;
  std::optional<RecordStretch> split_off(uint64_t most_bytes, uint64_t most_records) override;
  bool is_compressed() const override { return compression_ > Compression::kNone; }

  // Passes over a record, testing only its header. False at the end of the file.
  bool skip();

  // Reads the start of the file, if need be.
  Compression compression();
  RecordPosition position() const { return position_; }

 private:
  Compression open();
  // The length of the next record; nothing at the end of the file.
  std::optional<uint64_t> read_header();
  [[noreturn]] void refuse_header(std::string_view shown) const;
  // Null if the checksum is wrong. Moves past the record only if it is right.
  Buffer read_payload(uint64_t length);
  void spare_reads_after(uint64_t length);
  bool read(Record& record);
  void note_damage(Record& record, Error damage) const;
  void find_sound_record(uint64_t from);
  void pass_damaged_payload(uint64_t length);

  Input input_;
  TFRecordOptions format_;
  CursorOptions options_;
  RecordPosition position_;
  std::optional<uint64_t> end_;
  std::optional<Compression> compression_;  // set once the file is open
};

FormatPtr tfrecord_format(TFRecordOptions options);

}  // namespace feedline
