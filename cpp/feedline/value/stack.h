// Joining values along a new first axis.
#pragma once

#include <functional>
#include <span>

#include "feedline/value/padding.h"
#include "feedline/value/value.h"

namespace feedline {

// What becomes of arrays whose shapes differ from row to row.
struct Padding {
  enum class Kind : uint8_t {
    kNone,    // they are rejected
    kFixed,   // they are padded, unless they are of variable length and so ragged
    kArrays,  // they are all padded, but rows that are `Ragged` themselves stay so
    kAll,     // those are padded too, by `pad_ragged`
  };
  // Sequences get this length, even if none is as long. They are the array at `key`, and those that
  // have a pad value of their own or are of variable length.
  struct Boundary {
    std::string key;
    int64_t length;
  };

  Kind kind = Kind::kNone;
  PadValues values = {};
  PadSide side = PadSide::kRight;
  std::optional<Boundary> boundary = {};
};

inline const Padding kZeroPadding = {Padding::Kind::kFixed};

struct StackOptions {
  const Padding* padding = nullptr;
  // What is of variable length at these key paths stays ragged under any padding.
  std::span<const std::string> ragged_keys = {};
  // Where a row came from, for errors.
  std::function<Place(size_t row)> place_of = nullptr;
};

// Stacks one or more rows of the same structure, leaf by leaf; dicts may differ in the order of
// their keys. `Ragged` and variable-length leaves give a `Ragged`. See also `even_out`. Rows that
// already lie one after another in a buffer of their own are not copied.
Value stack(std::span<const Value> rows, const StackOptions& options = {});

// Under `Padding::Kind::kAll`, makes a padded array of each `Ragged` that is left in `batch`.
void pad_ragged(Value& batch, const StackOptions& options);

// Whether `row_of` would give each of `rows` back from their stack exactly as it is. Stacking also
// takes rows that differ in little ways, such as the order of their keys, and evens those out.
bool stack_is_reversible(std::span<const Value> rows);

// The row splits of rows with these lengths.
Array splits_of(std::span<const int64_t> lengths);

}  // namespace feedline
