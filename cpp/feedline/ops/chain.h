// Ops applied in turn.
#pragma once

#include "feedline/ops/op.h"

namespace feedline {

// One op that does what `unfused` do in turn, with neighbours fused where that is faster.
OpPtr chain(const std::vector<OpPtr>& unfused);

}  // namespace feedline
