// Memory for the pixels that lie between two steps.
#pragma once

#include "feedline/base/array.h"

namespace feedline {

// An uninitialised array of numbers, in memory that this thread reuses once the array is dropped,
// so that it is still in the cache. A thread keeps only a few megabytes: what a huge image takes
// goes back to the block pool.
Array scratch_array(DType dtype, const Shape& shape);

}  // namespace feedline
