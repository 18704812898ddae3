// Runs of packed varints, which is what token ids are stored as.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace feedline {

// Both reject a run that is malformed.
size_t count_varints(std::string_view run);

// Returns how many values the run holds, even if they do not all fit. It may overwrite all of
// `out`, also past the last value, and is fastest with 64 places to spare.
size_t decode_varints(std::string_view run, std::span<int64_t> out);

}  // namespace feedline
