// A user's Python code, as the core sees it.
//
// The core refers to it weakly, and the Python `Feed` holds it. So the garbage collector can see a
// cycle through a callable, and free the feed.
#pragma once

#include "bindings/gil.h"
#include "feedline/ops/op.h"
#include "feedline/stages/stages.h"

namespace feedline::bindings {

// Calls `function(value)`, or `function(value, seed)` if it `is_random`.
OpPtr python_op(py::handle function, bool is_random);

// Calls `function()`, which gives a tuple of the next element, or an empty one at the end.
Generator python_generator(py::handle function);

}  // namespace feedline::bindings
