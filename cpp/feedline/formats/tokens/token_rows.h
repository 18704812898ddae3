// Row sets of tokens. There must be at least one file, and both reject files of several dtypes.
#pragma once

#include "feedline/formats/row_set.h"
#include "feedline/formats/tokens/token_file.h"

namespace feedline::tokens {

// Windows of `length` tokens that start `step` apart. Both must be above 0. With `join_files` the
// files count as one. Otherwise windows stay within a file, and files whose tails add up to more
// than a window and 1% of the tokens are rejected.
RowSetPtr windows(std::vector<TokenFile> files, uint64_t length, uint64_t step,
                  bool join_files = false);

// The sequences that Megatron indexes list, marked as of variable length. An entry is read when
// its row is, so that billions of them take no memory. Rejects a file without an index.
RowSetPtr sequences(std::vector<TokenFile> files);

}  // namespace feedline::tokens
