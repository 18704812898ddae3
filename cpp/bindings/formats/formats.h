// The bindings of file formats and parsers, each in the file of its name.
#pragma once

#include "bindings/gil.h"

namespace feedline::bindings {

void bind_row_sets(py::module_& module);
void bind_records(py::module_& module);
void bind_examples(py::module_& module);
void bind_datasets(py::module_& module);
void bind_containers(py::module_& module);
void bind_json(py::module_& module);
void bind_csv(py::module_& module);
void bind_inspection(py::module_& module);
void bind_arrow(py::module_& module);
void bind_parquet(py::module_& module);

inline void bind_formats(py::module_& module) {
  bind_row_sets(module);
  bind_records(module);
  bind_examples(module);
  bind_datasets(module);
  bind_containers(module);
  bind_inspection(module);
  bind_json(module);
  bind_csv(module);
  bind_arrow(module);
  bind_parquet(module);
}

}  // namespace feedline::bindings
