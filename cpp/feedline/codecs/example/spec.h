// What a user asks of one feature.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "feedline/value/array.h"

namespace feedline {

struct FeatureSpec {
  enum class Layout : uint8_t {
    kFixed,     // exactly `shape`
    kVarLen,    // any number of values
    kSequence,  // any number of rows of `shape`
  };

  std::string key;
  Layout layout = Layout::kFixed;
  DType dtype = DType::kInt64;  // kString, kFloat32 or kInt64; for JSON also kFloat64
  bool is_text = false;         // of kString: only UTF-8 will do, and it is given as text
  Shape shape = {};
  // Of `dtype`. kFixed: the whole value of a missing feature. kSequence: one item, to pad with.
  std::optional<Array> fallback = {};
  bool allow_missing = false;  // of a feature list
  bool inferred = false;       // from a sample of the records, which later ones may contradict
};

inline std::vector<std::string> keys_of(const std::vector<FeatureSpec>& specs) {
  std::vector<std::string> keys;
  keys.reserve(specs.size());
  for (const FeatureSpec& spec : specs) keys.push_back(spec.key);
  return keys;
}

}  // namespace feedline
