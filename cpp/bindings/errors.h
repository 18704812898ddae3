// The core's errors as Python exceptions, and back. All of it needs the GIL.
#pragma once

#include "bindings/gil.h"
#include "feedline/base/error.h"

namespace feedline::bindings {

// An error that carries `exception`, to be raised as itself.
Error carrying(Code code, py::object exception);

// The same for the exception that is being raised, which it clears.
Error take_raised(Code code);

// The exception that `error` carries, or None.
py::object carried_by(const Error& error);

py::object to_exception(const Error& error);

// If `error` carries one of feedline's own exceptions, the core's equivalent; else `error` itself.
Error unwrapped(const Error& error);

// A function of `feedline._bridge`, the Python half of these bindings.
py::object bridge(const char* name);

void bind_errors();

}  // namespace feedline::bindings
