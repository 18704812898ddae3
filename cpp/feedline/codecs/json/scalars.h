// One JSON value as an item of a feature. Each rejects a value that it would change, other than by
// rounding it to float32.
#pragma once

#include "feedline/codecs/json/document.h"
#include "feedline/memory/bytes.h"

namespace feedline::json {

inline constexpr std::string_view kBase64Key = "$base64";

// Text; or {"$base64": "/w=="}, which is how `feedline head` writes bytes that are not UTF-8.
// The latter stays binary.
bool is_string(const Node& node);
Bytes to_bytes(const Node& node);

// Whether `to_integer` takes it.
bool is_whole(const Node& node);

// These also take bools. 3.0 is an integer, since pandas writes so any column that has a gap.
int64_t to_integer(const Node& node);
float to_float(const Node& node);
double to_double(const Node& node);

}  // namespace feedline::json
