// The steps that a stream can owe to its elements.
#pragma once

#include "feedline/codecs/example/sequence_parser.h"
#include "feedline/engine/step.h"
#include "feedline/ops/op.h"

namespace feedline {

// Parses the element, or puts the features in place of its entry `key`. Without a parser, every
// feature is taken.
StepPtr parse_step(ParserPtr parser, std::string key);

// Gives one dict of the context and the feature lists.
StepPtr parse_sequence_step(std::shared_ptr<const SequenceParser> parser);

struct MapTarget {
  std::string key;  // "" for the whole element
  bool is_mask = false;
};
// Every target gets the same random draws. Masks come after their images.
StepPtr map_step(OpPtr op, std::vector<MapTarget> targets);

// These two give a tuple of what is to replace the element. `predicate` gives a bool array.
StepPtr filter_step(OpPtr predicate);
StepPtr unbatch_step(std::string only);

// The `index`-th of `count` equal shares of an assembled batch.
StepPtr share_step(uint64_t index, uint64_t count);

// Rejects an element without an array that has rows at `key`.
StepPtr require_sequence_step(std::string key);

}  // namespace feedline
