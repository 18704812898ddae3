// Memory for the pixels that lie between two steps.
#pragma once

#include "feedline/value/array.h"

namespace feedline {

// An uninitialised array of numbers, in memory that this thread reuses once the array is dropped,
// so that it is still in the cache. What a huge image took goes back to the system after about ten
// smaller ones.
Array scratch_array(DType dtype, const Shape& shape);

}  // namespace feedline
