// Row sets of tokens. There must be at least one file, and both reject files of several dtypes.
#pragma once

#include "feedline/formats/row_set.h"
#include "feedline/formats/tokens/token_file.h"

namespace feedline::tokens {

// Windows of `length` tokens that start `step` apart, within each file. Both must be above 0.
RowSetPtr windows(std::vector<TokenFile> files, uint64_t length, uint64_t step);

// The sequences that Megatron indexes list, marked as of variable length. An entry is read when
// its row is, so that billions of them take no memory. Rejects a file without an index.
RowSetPtr sequences(std::vector<TokenFile> files);

}  // namespace feedline::tokens
