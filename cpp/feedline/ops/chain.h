// Ops applied in turn.
#pragma once

#include "feedline/ops/op.h"

namespace feedline {

// One op that does what `ops` do in turn, with neighbours fused where that is faster.
OpPtr chain(std::vector<OpPtr> ops);

}  // namespace feedline
