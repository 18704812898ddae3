// Parsing SequenceExamples.
#pragma once

#include "feedline/codecs/example/parser.h"

namespace feedline {

// Immutable. Where neither spec is given, everything is parsed: context features as 1-D arrays and
// feature lists as `Ragged`. Where one is given, the other part is empty.
class SequenceParser {
 public:
  using Specs = std::optional<std::vector<FeatureSpec>>;

  SequenceParser(Specs context, Specs lists);

  // The context, and the feature lists: [steps, ...] for a kSequence, `Ragged` for a kVarLen.
  std::pair<Dict, Dict> parse(const Bytes& record) const;

 private:
  Dict parse_lists(const Bytes& record) const;

  bool parse_all_;
  ExampleParser context_;
  std::vector<FeatureSpec> steps_;  // what each step of each list must be
  Keys keys_;
};

}  // namespace feedline
