// Replaces neighbouring ops with one that gives the same result for less work.
#pragma once

#include "feedline/ops/op.h"

namespace feedline {

// One op that stands for `count` neighbours, which may be just itself.
struct FusedOp {
  OpPtr op;
  size_t count;
};

// A run of image ops, `DecodeImage` and `DecodeVideo` among them, shares one `Picture`. A video
// behind `ReadFile` is read only in part. A `Normalize` also does the
// `RandomErasing` after it, and writes channels first if a `Transpose` would put them there next.
// `DecodeAudio` does the `RandomSpeed` and `RandomSlice` after it. Only there does a result change:
// it resamples once where the ops apart would twice.
std::vector<FusedOp> fuse(const std::vector<OpPtr>& ops);

}  // namespace feedline
