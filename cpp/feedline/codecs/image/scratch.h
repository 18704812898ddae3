// Memory for the pixels that lie between two steps.
#pragma once

#include "feedline/value/array.h"

namespace feedline {

// An uninitialised array of numbers. Its memory comes in few sizes, so that the next image gets a
// block which has just been used, and is still in the cache.
Array scratch_array(DType dtype, const Shape& shape);

}  // namespace feedline
