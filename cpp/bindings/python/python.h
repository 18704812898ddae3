// The bindings of all that runs a user's Python, each in the file of its name.
#pragma once

#include "bindings/gil.h"

namespace feedline::bindings {

void bind_process_pool(py::module_& module);
void bind_placing(py::module_& module);
void bind_call_step(py::module_& module);
void bind_children(py::module_& module);
void bind_server(py::module_& module);
void bind_program(py::module_& module);
void bind_watch(py::module_& module);

inline void bind_python(py::module_& module) {
  bind_process_pool(module);
  bind_program(module);
  bind_watch(module);
  bind_placing(module);
  bind_call_step(module);
  bind_children(module);
  bind_server(module);
}

}  // namespace feedline::bindings
