// Joining arrays along a new last axis.
#pragma once

#include <span>

#include "feedline/value/array.h"

namespace feedline {

// The dtype that NumPy would give arrays of both. It rejects strings beside numbers.
DType promoted(DType a, DType b);

// Rejects a cast of an integer to a float that would round it.
Array promoted(const Array& array, DType dtype);

// There is at least one, and all have one dtype and shape.
Array stack_last(std::span<const Array> arrays);

}  // namespace feedline
