// All that a record holds, for when nothing is known about it.
#pragma once

#include <map>
#include <vector>

#include "feedline/value/value.h"

namespace feedline {

enum class Payload : uint8_t { kExample, kSequenceExample, kOther };

// Each Feature is a 1-D array of its kind. One without a kind is an empty float64 array, as for the
// encoder. Keys and strings are views of the record.
struct Contents {
  Payload payload = Payload::kExample;
  bool has_unknown_fields = false;
  std::map<std::string_view, Array> features;
  std::map<std::string_view, std::vector<Array>> lists;
};

// Bytes that do not parse are `kOther`, and so are messages that parse only by accident.
Contents contents_of(const Bytes& record);

}  // namespace feedline
