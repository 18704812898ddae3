// How TFDS lays an array out in the flat lists of an Example.
#pragma once

#include "feedline/codecs/example/spec.h"
#include "feedline/value/value.h"

namespace feedline::tfds {

// An array of `shape` for each step of the sequences around it. -1 stands for an unknown size.
class StoredArray {
 public:
  // Adds the lists that it is stored in to `specs`. An `optional` one may be absent.
  StoredArray(const std::string& key, DType dtype, const Shape& sequences, const Shape& shape,
              bool optional, std::vector<FeatureSpec>& specs);

  // Whether the parser gives it its shape, and so can do a whole batch of it.
  bool is_fixed() const { return is_fixed_; }

  // These take what the parser made of `specs`.
  bool is_absent(const Dict& parsed) const { return parsed.items[first_].as_array().size() == 0; }
  // With one more axis inside a sequence, however deep: the steps of the innermost, end to end.
  Array values(const Dict& parsed) const;
  // Cuts `steps`, which is made from `values`, into the rows of nested sequences.
  Value nested(Value steps, const Dict& parsed) const;

 private:
  size_t first_;   // its place in the specs, where lists of row lengths follow it
  size_t levels_;  // how many of those
  Shape shape_;    // of `values`
  bool is_fixed_;
};

}  // namespace feedline::tfds
