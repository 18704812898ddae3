// All that a record holds, for when nothing is known about it.
#pragma once

#include <map>
#include <vector>

#include "feedline/value/value.h"

namespace feedline {

enum class PayloadKind : uint8_t { kExample, kSequenceExample, kOther };

// Each Feature is a 1-D array of its kind. One without a kind is an empty float64 array, as for the
// encoder. Keys and strings are views of the record.
struct Contents {
  PayloadKind payload = PayloadKind::kExample;
  bool has_unknown_fields = false;
  std::map<std::string_view, Array> features;
  std::map<std::string_view, std::vector<Array>> lists;
};

// Bytes that do not parse are `kOther`, and so are messages that parse only by accident.
Contents contents_of(const Bytes& record);

// Runs `parse`. If it rejects a record that is `kOther`, the error first says that the record is
// not `type`, since what the parser tripped over then tells little.
template <class Parse>
auto expecting(std::string_view type, const Bytes& record, const Parse& parse) {
  try {
    return parse();
  } catch (Error& error) {
    if (error.code == Code::kInvalidArgument &&
        contents_of(record).payload == PayloadKind::kOther) {
      error.reason = concat("the record is not ", type,
                            ", but another type of message or a damaged one: ", error.reason);
    }
    throw;
  }
}

}  // namespace feedline
