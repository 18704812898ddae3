// What turns a record's bytes into a dict of values, whatever the encoding.
#pragma once

#include <span>
#include <vector>

#include "feedline/value/value.h"

namespace feedline {

// A row of a batch that could not be parsed.
struct RowFailure {
  size_t row;
  Error error;
};
using RowFailures = std::vector<RowFailure>;

// Immutable, and safe on any number of threads. Strings in its results may be views of the records.
class RecordParser {
 public:
  enum class Batches : uint8_t {
    kNone,     // it has no `parse_batch`
    kPadded,   // `parse_batch` may pad, and so differ from stacking what `parse` gives
    kStacked,  // `parse_batch` gives just what stacking would, so the engine may choose either
  };

  virtual ~RecordParser() = default;

  virtual Dict parse(const Bytes& record) const = 0;

  virtual Batches batches() const { return Batches::kNone; }

  // Parses straight into columns, with a first axis for the records. A bad record is added to
  // `failures`, in order, and leaves a row of any content; so one bad record costs no more than
  // itself. A fault that cannot be laid to one record is thrown.
  virtual Dict parse_batch(std::span<const Bytes> /*records*/, RowFailures& /*failures*/) const {
    reject("this parser takes one record at a time");
  }

  // The same, but the first failure is thrown, with its row as the error's `record`.
  Dict parse_all(std::span<const Bytes> records) const {
    RowFailures failures;
    Dict columns = parse_batch(records, failures);
    if (failures.empty()) return columns;
    failures.front().error.place.record = failures.front().row;
    throw Error(failures.front().error);
  }
};

using ParserPtr = std::shared_ptr<const RecordParser>;

}  // namespace feedline
