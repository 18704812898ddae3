// Joining values along a new first axis.
#pragma once

#include <functional>
#include <span>

#include "feedline/value/value.h"

namespace feedline {

struct StackOptions {
  // Unequal shapes are padded at their ends, with 0 or b"", rather than rejected.
  bool pad = false;
  // Where a row came from, for errors.
  std::function<Place(size_t row)> place_of = nullptr;
};

// Stacks one or more rows of the same structure, leaf by leaf; dicts may differ in the order of
// their keys. `Ragged` and variable-length leaves give a `Ragged`. Rows that already lie one after
// another in a buffer of their own are not copied.
Value stack(std::span<const Value> rows, const StackOptions& options = {});

// Whether `row_of` would give each of `rows` back from their stack exactly as it is. Stacking also
// takes rows that differ in little ways, such as the order of their keys, and evens those out.
bool stack_is_reversible(std::span<const Value> rows);

// The row splits of rows with these lengths.
Array splits_of(std::span<const int64_t> lengths);

}  // namespace feedline
