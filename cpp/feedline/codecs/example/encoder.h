// Writing Examples.
#pragma once

#include <string>

#include "feedline/value/value.h"

namespace feedline {

// Nested keys are joined by "/", and arrays are flattened. Bools and integers become int64 lists,
// floats become float32 lists. An empty float64 array, which is what NumPy makes of `[]`, becomes
// a Feature without a kind.
class ExampleEncoder {
 public:
  // The view lasts until the next call.
  std::string_view encode(const Value& features);

 private:
  void add_all(const Value& features, const std::string& prefix);
  void add(std::string_view key, const Value& value);
  void encode_list(const Array& array);

  // Kept between calls, so that encoding a row allocates nothing.
  std::string entries_;
  std::string list_;
};

}  // namespace feedline
