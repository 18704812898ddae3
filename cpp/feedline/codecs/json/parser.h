// Parsing JSON objects into features.
#pragma once

#include "feedline/codecs/example/spec.h"
#include "feedline/codecs/record_parser.h"

namespace feedline::json {

// Gives what an `ExampleParser` with these specs would. Keys are paths; see selection.h.
ParserPtr make_parser(std::vector<FeatureSpec> specs);

// For finding out what lines hold: each path to a value, with a flat array of its own dtype, in
// which floats are float64. That is an empty float32 array for no values, and an empty bool array
// where no spec could parse them.
Dict features_of(std::string_view text);

}  // namespace feedline::json
