// What a sample of records holds, feature by feature.
#pragma once

#include <array>
#include <set>

#include "feedline/codecs/example/contents.h"

namespace feedline {

// The least and the most of some counts; both 0 while there are none.
struct Span {
  void add(uint64_t value);

  uint64_t count = 0;
  uint64_t least = 0;
  uint64_t most = 0;
};

struct FeatureTally {
  void add(const Array& values);

  std::set<DType> kinds;
  Span lengths;  // of the Features that have values
  uint64_t empty = 0;
  uint64_t no_kind = 0;
  Span steps;    // of a feature list, in the records that have it
  Array sample;  // the first few values of one Feature
};

struct Survey {
  void add(const Bytes& record);

  std::array<uint64_t, 3> payloads = {};  // by `PayloadKind`
  Span record_bytes;
  std::map<std::string, FeatureTally, std::less<>> features;
  std::map<std::string, FeatureTally, std::less<>> lists;
};

}  // namespace feedline
