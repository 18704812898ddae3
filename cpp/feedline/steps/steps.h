// The steps that can be pending for an element, each in the file of its name.
#pragma once

#include "feedline/codecs/example/sequence_parser.h"
#include "feedline/engine/step.h"
#include "feedline/ops/fields.h"

namespace feedline {

// Parses the element, or puts the features in place of its entry `key`. Without a parser, it takes
// every feature of an Example.
StepPtr parse_step(ParserPtr parser, std::string key);

// Gives one dict of the context and the feature lists.
StepPtr parse_sequence_step(std::shared_ptr<const SequenceParser> parser);

// Applies `op` to the fields of each element.
StepPtr map_step(OpPtr op, Fields fields);

// Keeps the `index`-th of `count` equal shares of an assembled batch. With `draws_apart`, each
// share goes on with random numbers of its own.
StepPtr share_step(uint64_t index, uint64_t count, bool draws_apart);

}  // namespace feedline
