// A user's Python code, as the core sees it.
//
// The core refers to it weakly, and the Python `Feed` holds it. So the garbage collector can see a
// cycle through a callable, and free the feed.
#pragma once

#include "bindings/gil.h"
#include "feedline/ops/op.h"
#include "feedline/stages/stages.h"

namespace feedline::bindings {

// A function, and the meter that gets the time spent inside it.
using MeteredFunction = std::pair<py::object, Meter*>;

// Calls each function on what the one before gave, which may be any object. If it `is_random`, each
// also gets a seed as its second argument.
OpPtr python_op(const std::vector<MeteredFunction>& functions, bool is_random);

// Calls `function(value)`, which gives a list or tuple of children, or an iterator over them.
Expand python_expander(py::handle function);

// Calls `function()`, which gives a tuple of the next element, or an empty one at the end.
Generator python_generator(py::handle function);

}  // namespace feedline::bindings
