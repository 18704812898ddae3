// The steps that can be pending for an element, in the files of this folder.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "feedline/codecs/example/sequence_parser.h"
#include "feedline/engine/step.h"
#include "feedline/engine/workers.h"
#include "feedline/ops/fields.h"
#include "feedline/ops/images/mix_up.h"

namespace feedline {

// Parses the element, or puts the features in place of its entry `key`. Without a parser, it takes
// every feature of an Example.
StepPtr parse_step(ParserPtr parser, std::string key);

// For the records of `csv_format`.
StepPtr parse_csv_step(ParserPtr parser);

// Gives one dict of the context and the feature lists.
StepPtr parse_sequence_step(std::shared_ptr<const SequenceParser> parser);

// Applies `op` to the fields of each element.
StepPtr map_step(OpPtr op, Fields fields);

// The same for each row of a batch. The rows draw apart, unless it `draws_once` for all.
StepPtr map_rows_step(OpPtr op, Fields fields, bool draws_once);

// Gives the steps that follow other draws.
StepPtr salt_step(uint64_t salt);

// Keeps the `index`-th of `count` equal shares of an assembled batch. With `draws_apart`, each
// share goes on with random numbers of its own.
StepPtr share_step(uint64_t index, uint64_t count, bool draws_apart);

// Keeps only the values at these key paths, nested as they were.
StepPtr select_keys_step(std::vector<std::string> paths);

// Each pair has a new key, and the key path of the value that moves there.
StepPtr rename_step(std::vector<std::pair<std::string, std::string>> moves);

// The same, but the value stays where it was too.
StepPtr copy_keys_step(std::vector<std::pair<std::string, std::string>> copies);

// Replaces each group of key paths by one array under a new key, with a last axis for the group.
using KeyGroups = std::vector<std::pair<std::string, std::vector<std::string>>>;
StepPtr stack_keys_step(KeyGroups groups);

// Gives a URL that may hold credentials without them.
using PublicUrl = std::function<std::string(const std::string&)>;
// Adds a dict of the element's "path" and "record" at `key`.
StepPtr with_source_step(std::string key, PublicUrl public_url);

// Mixes each pair of a batch's images at `key`, and makes soft labels of those at `label`. It
// shares the pairs among `workers`, which must outlive it.
StepPtr mix_up_step(std::string key, std::string label, const MixUpOptions& options,
                    Workers& workers);

}  // namespace feedline
