// Taking values apart along their first axis.
#pragma once

#include <map>

#include "feedline/value/value.h"

namespace feedline {

// The length of the first axis, which all leaves must have and agree on.
int64_t row_count(const Value& value);

// Views of rows that must exist. A row of a `Ragged` is marked as of variable length.
Value row_of(const Value& value, int64_t index);
Value slice_rows(const Value& value, int64_t begin, int64_t end);

// Frees rows from the parent that they are views of, so that they can outlive it in a pool.
class Detacher {
 public:
  // Copies what `value` shares with something larger. A string that was met before, in this value
  // or an earlier one, is shared with that copy. The parent must outlive the detacher's use.
  void detach(Value& value);

 private:
  void detach(Bytes& bytes);
  void detach(Array& array);

  std::map<std::pair<const char*, size_t>, Bytes> copies_;
};

}  // namespace feedline
