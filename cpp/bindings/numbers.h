// Python's and NumPy's numbers, and lists of them, as arrays. It needs the GIL, and runs no Python.
#pragma once

#include "bindings/gil.h"
#include "feedline/value/array.h"

namespace feedline::bindings {

// A bool, an int of 64 bits or a float, or lists of one of these that are all equally long. It
// gives nothing for a subclass, which would not come back as itself.
std::optional<Array> literal_array(py::handle object);

// One of NumPy's scalars, of exactly such a type.
std::optional<Array> numpy_scalar(py::handle object);

// Any other bool, int, float or complex number. It rejects an int beyond 64 bits.
std::optional<Array> other_number(py::handle object);

}  // namespace feedline::bindings
