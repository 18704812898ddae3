// The bindings of queues, stages, feeds and worker processes, each in the file of its name.
#pragma once

#include "bindings/gil.h"

namespace feedline::bindings {

void bind_queues(py::module_& module);
void bind_stages(py::module_& module);
void bind_feed(py::module_& module);
void bind_steps(py::module_& module);
void bind_rows(py::module_& module);
void bind_collect(py::module_& module);
void bind_process_pool(py::module_& module);
void bind_process_steps(py::module_& module);
void bind_process_server(py::module_& module);

inline void bind_engine(py::module_& module) {
  bind_queues(module);
  bind_rows(module);
  bind_stages(module);
  bind_steps(module);
  bind_feed(module);
  bind_collect(module);
  bind_process_pool(module);
  bind_process_steps(module);
  bind_process_server(module);
}

}  // namespace feedline::bindings
