// The parts of the extension module, each in the file of its name.
#pragma once

#include "bindings/gil.h"

namespace feedline::bindings {

void bind_datasets(py::module_& module);
void bind_examples(py::module_& module);
void bind_feed(py::module_& module);
void bind_files(py::module_& module);
void bind_image_ops(py::module_& module);
void bind_inspection(py::module_& module);
void bind_ops(py::module_& module);
void bind_queues(py::module_& module);
void bind_remote();
void bind_stages(py::module_& module);

}  // namespace feedline::bindings
