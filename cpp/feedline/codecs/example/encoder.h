// Writing Examples.
#pragma once

#include <string>

#include "feedline/value/value.h"

namespace feedline {

// Nested keys are joined by "/", and arrays are flattened. Bools and integers become int64 lists,
// floats become float32 lists, unless that loses whole units. An empty float64 array, which is what
// NumPy makes of `[]`, becomes a Feature without a kind.
class ExampleEncoder {
 public:
  // The view lasts until the next call.
  std::string_view encode(const Value& features);

  // The same for a SequenceExample. `lists` has a tuple of steps for each key.
  std::string_view encode_sequence(const Value& context, const Dict& lists);

 private:
  void add_all(const Value& features, const std::string& prefix);
  void add(std::string_view key, const Value& value);
  void encode_list(const Array& array);
  size_t feature_size(DType dtype) const;
  void append_feature(std::string& out, DType dtype) const;

  // Kept between calls, so that encoding a row allocates nothing.
  std::string entries_;
  std::string list_;
};

}  // namespace feedline
