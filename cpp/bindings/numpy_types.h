// NumPy's dtypes and shapes, and the core's. All of it needs the GIL.
#pragma once

#include <pybind11/numpy.h>

#include "bindings/gil.h"
#include "feedline/value/array.h"

namespace feedline::bindings {

py::dtype to_dtype(DType dtype);
// Nothing unless it is a number type of the core's, in this machine's byte order.
std::optional<DType> dtype_of(const py::dtype& dtype);
// The same for what must be exactly one of NumPy's scalar types.
std::optional<DType> dtype_of_scalar(const PyTypeObject* type);

Shape shape_of(const std::vector<int64_t>& dims);
Shape shape_of(const py::array& array);
Shape strides_of(const py::array& array);

}  // namespace feedline::bindings
