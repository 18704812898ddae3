// From rows of Arrow arrays to columns of values.
#pragma once

#include <span>

#include "feedline/formats/arrow/field.h"

namespace feedline {

// The rows [begin, end) of an array, counted from its `offset`.
struct ArrowRun {
  const ArrowArray* array;
  int64_t begin;
  int64_t end;
};

// Copies the rows of `runs`, whose arrays have the type that `field` was made from, end to end.
// Structs become dicts, and a list makes a `Ragged` of each leaf in it, or gives it another axis if
// its size is fixed. A null without a fill is thrown as kInvalidArgument, with its key.
//
// Offsets and indices are checked against the lengths of the arrays that they lead into, and a
// wrong one is thrown as kDataLoss. The interface does not tell the size of a buffer, so the
// producer is trusted that its buffers are as long as its arrays say.
Value arrow_columns(const ArrowField& field, std::span<const ArrowRun> runs);

}  // namespace feedline
