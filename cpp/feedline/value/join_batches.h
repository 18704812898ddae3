// One batch of the rows of several lanes.
#pragma once

#include "feedline/value/padding.h"
#include "feedline/value/value.h"

namespace feedline {

// `batches` is a tuple. Lanes that pad have each padded to their own longest row, so they need
// `pad_values`, which is otherwise null.
Value join_batches(Value batches, const PadValues* pad_values, PadSide side);

}  // namespace feedline
