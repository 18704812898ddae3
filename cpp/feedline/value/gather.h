// Picking rows out of columns: values whose leaves all have a first axis of one length.
#pragma once

#include <span>

#include "feedline/value/value.h"

namespace feedline {

// Whether the rows of `a` and `b` have one structure, and the same dtypes and shapes apart from the
// axes that are ragged.
bool have_one_layout(const Value& a, const Value& b);

// A row of one of several columns.
struct RowChoice {
  uint32_t part;
  uint64_t row;
};

// New columns of the chosen rows. `parts` must have one layout, and there must be at least one.
Value gather_rows(std::span<const Value* const> parts, std::span<const RowChoice> choices);

// A stretch of rows in one part.
struct RowRun {
  uint32_t part;
  int64_t begin;
  int64_t end;
};

// The same for rows that mostly lie side by side.
Value gather_runs(std::span<const Value* const> parts, std::span<const RowRun> runs);

// Chosen rows of a single part.
Value gather_rows(const Value& columns, std::span<const uint64_t> rows);

}  // namespace feedline
