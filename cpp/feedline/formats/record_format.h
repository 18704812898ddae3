// The ways in which a file divides into records.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "feedline/base/error.h"
#include "feedline/io/file.h"
#include "feedline/memory/bytes.h"

namespace feedline {

inline constexpr uint64_t kDefaultMaxRecordBytes = uint64_t{1} << 31;

// A place between records, from which reading can go on.
struct RecordPosition {
  uint64_t record = 0;
  uint64_t offset = 0;  // in uncompressed bytes
};

struct Record {
  RecordPosition position;
  uint64_t end = 0;  // the offset at which the next one is looked for
  // In a buffer of its own, so that one record in a pool keeps no other alive.
  Buffer bytes;
  // Set in place of `bytes` for damage that reading can go on after.
  std::unique_ptr<Error> damage;
};

class RecordCursor;

// Consecutive records that a cursor has passed over, for any thread to read.
struct RecordStretch {
  std::unique_ptr<RecordCursor> cursor;  // gives just what the other would have given for them
  uint64_t records = 0;
  uint64_t bytes = 0;  // about what those hold
};

// Reads one file, on one thread at a time.
class RecordCursor {
 public:
  virtual ~RecordCursor() = default;

  // False at the end of the file. After a throw, only an interrupt leaves the cursor usable.
  virtual bool next(Record& record) = 0;

  // Passes over the next records, until they reach either limit. Nothing if that would save little,
  // or if the next one is in doubt; `next` then goes on as ever.
  virtual std::optional<RecordStretch> split_off(uint64_t /*most_bytes*/,
                                                 uint64_t /*most_records*/) {
    return std::nullopt;
  }

  // Known once `next` has been called.
  virtual bool is_compressed() const { return false; }

  // The memory that it holds now, beyond the window of its `Input`.
  virtual uint64_t held_bytes() const { return 0; }
};

struct CursorOptions {
  std::string path;  // for errors
  RecordPosition start = {};
  // After damage to the framing, search for the next sound record rather than throw.
  bool resynchronise = false;
  // Which part of the file to read, in the format's own terms; empty for all of it.
  std::vector<uint64_t> part = {};
};

// Immutable.
class RecordFormat {
 public:
  virtual ~RecordFormat() = default;

  // The file to give to `open`.
  virtual std::unique_ptr<File> open_named(const std::string& path) const {
    return open_file(path);
  }

  // Reads nothing yet.
  virtual std::unique_ptr<RecordCursor> open(std::unique_ptr<File> file,
                                             CursorOptions options) const = 0;

  // TensorFlow's key for the record at `position`.
  virtual std::string key(const std::string& path, RecordPosition position) const = 0;

  // False if records are known by their numbers alone, so that errors name no offset.
  virtual bool has_offsets() const { return true; }

  // If it is text, the cursors give a record that is not UTF-8 as damage.
  virtual Bytes::Kind record_kind() const { return Bytes::Kind::kBinary; }
};

using FormatPtr = std::shared_ptr<const RecordFormat>;

// The same format, whose URLs lead into `store`. It must be the outermost.
FormatPtr format_in_store(FormatPtr format, StorePtr store);

// Runs `work`, and names the place in any error that it throws.
template <class Work>
decltype(auto) at_position(const std::string& path, const RecordPosition& position, Work&& work) {
  try {
    return work();
  } catch (Error& error) {
    error.locate({.path = path, .record = position.record, .offset = position.offset});
    throw;
  }
}

}  // namespace feedline
