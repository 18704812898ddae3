// Files that a library decodes into Arrow batches, as records.
//
// Each row is packed into a buffer of its own, so it travels like any record: a pool holds just the
// rows that it counts, and a batch is made from them in one pass.
#pragma once

#include <functional>

#include "feedline/codecs/record_parser.h"
#include "feedline/formats/arrow/field.h"
#include "feedline/formats/record_format.h"
#include "feedline/value/row_layout.h"

namespace feedline {

// Consecutive rows of a file.
struct ArrowPiece {
  ArrowOwned<ArrowArray> rows;
  uint64_t first_row = 0;      // in the file
  uint64_t bytes = 0;          // that the rows take
  uint64_t decoder_bytes = 0;  // that the library holds besides, while the file is open
};

// Gives the pieces of one file in order, and then nothing.
using ArrowPieces = std::function<std::optional<ArrowPiece>()>;

// Starts to decode what the options name, from the piece that holds `options.start.record` on.
using OpenArrow = std::function<ArrowPieces(std::unique_ptr<File>, const CursorOptions& options)>;

// How the rows of one type are packed, and the parser that unpacks them.
class ArrowRecords final : public RecordParser {
 public:
  // `schema` must be of a struct. It throws as `ArrowField::of` does.
  ArrowRecords(const ArrowSchema& schema, const ArrowOptions& options);

  Dict parse(const Bytes& record) const override;
  Batches batches() const override { return Batches::kStacked; }
  Dict parse_batch(std::span<const Bytes> records, RowFailures& failures) const override;

  // The records for the rows [begin, end) of `batch`. It throws if one of them has no value.
  std::vector<Buffer> pack(const ArrowArray& batch, int64_t begin, int64_t end) const;

 private:
  ArrowField field_;
  RowLayout layout_;
};

// All pieces must have the type of `records`. A row with no value is a record with `damage`.
FormatPtr arrow_format(std::shared_ptr<const ArrowRecords> records, OpenArrow open);

}  // namespace feedline
