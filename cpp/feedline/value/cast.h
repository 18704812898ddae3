// Changing the dtype of an array.
#pragma once

#include "feedline/value/array.h"

namespace feedline {

// As NumPy's `astype`, but a float that an integer type cannot hold saturates, and NaN gives 0.
// Rejects a cast from complex to real numbers, which would drop the imaginary parts.
Array cast(const Array& array, DType dtype);

// The same into `to`, which has as many items.
void cast_into(const Array& from, const Array& to);

// Rejects a cast that would change a value, other than by rounding it to a float.
Array exact_cast(const Array& array, DType dtype);

}  // namespace feedline
