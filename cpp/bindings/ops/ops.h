// The bindings of the families of ops, each in the file of its name.
#pragma once

#include "bindings/gil.h"

namespace feedline::bindings {

void bind_arrays(py::module_& module);
void bind_images(py::module_& module);
void bind_fields(py::module_& module);

inline void bind_ops(py::module_& module) {
  bind_arrays(module);
  bind_images(module);
  bind_fields(module);
}

}  // namespace feedline::bindings
