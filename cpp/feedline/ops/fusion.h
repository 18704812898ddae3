// Replaces neighbouring ops with one that gives the same result for less work.
#pragma once

#include "feedline/ops/op.h"

namespace feedline {

// One op that stands for `count` neighbours, which may be just itself.
struct FusedOp {
  OpPtr op;
  size_t count;
};

// Crops, resizes and flips share one canvas with each other and with a `DecodeImage` ahead of them.
// A `Normalize` writes channels first if a `Transpose` would put them there next.
std::vector<FusedOp> fuse(const std::vector<OpPtr>& ops);

}  // namespace feedline
