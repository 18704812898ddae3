// Rows that are packed into one buffer each, so that they can travel as records do.
//
// A row that is a view of its columns keeps all the other rows alive, and a row of separate values
// costs an allocation for each. A packed row has neither fault, and many of them become columns
// again in one pass. The bytes never leave the process.
#pragma once

#include <span>
#include <vector>

#include "feedline/value/value.h"

namespace feedline {

// How the rows of some columns are packed. Immutable.
//
// A packed row starts with its numbers of a fixed shape, leaf after leaf. The other leaves follow:
// a ragged one as its length and then its rows, and a string as its size and then its bytes.
class RowLayout {
 public:
  // Takes only the layout of `columns`, and keeps none of their memory.
  explicit RowLayout(const Value& columns);

  // Whether `columns` have this layout, which `pack` requires.
  bool fits(const Value& columns) const;

  // A buffer for each of the rows [begin, end), which may be longer than its row. `spare` is empty
  // or has a buffer for each row, which is written over if it suits and has no other owner.
  std::vector<Buffer> pack(const Value& columns, int64_t begin, int64_t end,
                           std::vector<Buffer> spare = {}) const;

  // What `row_of` would have given for this row. Strings are views of `packed`.
  Value unpack(const Bytes& packed) const;

  // What stacking those would give.
  Value unpack_columns(std::span<const Bytes> rows) const;

 private:
  Value empty_;             // columns of no rows
  size_t fixed_bytes_ = 0;  // of the numbers at the start of each row
};

}  // namespace feedline
