// Reading the samples of a tar by WebDataset's rules. Each record is a packed sample; see sample.h.
#pragma once

#include <unordered_map>

#include "feedline/formats/record_format.h"
#include "feedline/formats/tar/archive.h"
#include "feedline/formats/tar/outlines.h"
#include "feedline/formats/tar/sample.h"
#include "feedline/io/extent_index.h"

namespace feedline::tar {

inline constexpr size_t kMostFields = 4096;  // in one sample

// The names of the fields whose data is read; nothing for all. The others are hopped over.
using WantedFields = std::optional<std::vector<std::string>>;

// Notices a key whose members lie apart, which would give several incomplete samples. A key that
// comes again with the same fields is another sample, as in a data set that repeats some.
class KeyHistory {
 public:
  // Bounds the memory. Where members are sorted by type or not at all, the first keys come back
  // too.
  bool is_full() const { return fields_by_key_.size() >= 65'536; }
  // False if the key has come before with other fields.
  bool add(std::string_view key, std::span<const Field> fields);
  void clear() { fields_by_key_.clear(); }

 private:
  std::unordered_map<size_t, size_t> fields_by_key_;  // both are hashes
};

class SampleCursor final : public RecordCursor {
 public:
  SampleCursor(std::unique_ptr<File> file, WantedFields wanted, CursorOptions options);

  // A sample that breaks WebDataset's rules gives a record with `damage`. So does a damaged header
  // when resynchronising. It takes the samples on both sides with it, as either may be incomplete.
  bool next(Record& record) override;
  std::optional<RecordStretch> split_off(uint64_t most_bytes, uint64_t most_records) override;
  bool is_compressed() const override { return compression_ > Compression::kNone; }

  // Reads the start of the file, if need be.
  Compression compression();
  RecordPosition position() const { return position_; }

 private:
  // A member that belongs to a sample.
  struct Part {
    Member member;
    SampleName name;
  };

  void open();
  void catch_up();
  bool read(Record& record);
  bool read_sample(Record& record);
  void look_ahead();
  bool find_first_part();
  void add_field();
  bool pass_damage();
  void note_fault(Code code, const std::string& reason);
  Error in_sample(Error error) const;

  Archive archive_;
  WantedFields wanted_;
  CursorOptions options_;
  RecordPosition position_;
  std::optional<Compression> compression_;  // set once the file is open
  KeyHistory history_;
  std::optional<Part> ahead_;  // the next part, whose data is unread; nothing between archives
  bool ended_ = false;
  std::optional<Error> failure_;  // that `split_off` met, for `next` to throw

  // About the sample being read:
  std::optional<std::string> key_;
  std::vector<Field> fields_;
  uint64_t bytes_ = 0;
  std::optional<Error> fault_;
  std::optional<Outline> outline_;  // set if its data is left for later
};

FormatPtr sample_format(WantedFields wanted);

// An extent runs from a sample's first header to that of the next, or to the end of the file.
extern const Framing kSampleFraming;

// The packed sample in an extent.
Buffer sample_in(const Buffer& extent, const WantedFields& wanted);

}  // namespace feedline::tar
