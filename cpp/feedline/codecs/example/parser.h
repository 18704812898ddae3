// Parsing Examples.
#pragma once

#include <span>

#include "feedline/codecs/example/key_table.h"
#include "feedline/codecs/example/scalar_stencil.h"
#include "feedline/codecs/example/spec.h"
#include "feedline/codecs/record_parser.h"

namespace feedline {

// The strings that it gives are views of the records. Features that the spec does not
// name are checked to be well-formed, and dropped.
class ExampleParser final : public RecordParser {
 public:
  explicit ExampleParser(std::vector<FeatureSpec> specs);

  Dict parse(const Bytes& record) const override;
  Batches batches() const override;

  // An array for each fixed feature, a `Ragged` for each variable one, and a padded array for each
  // sequence.
  Dict parse_batch(std::span<const Bytes> records, RowFailures& failures) const override;

 private:
  class Batch;

  std::vector<FeatureSpec> specs_;
  Keys keys_;
  KeyTable table_;
  std::vector<std::unique_ptr<ScalarStencil>> stencils_;  // null where a feature can have none
};

// Every feature as a 1-D array of its own kind, in the order of the keys.
Dict parse_without_spec(const Bytes& record);

}  // namespace feedline
