#include "bindings/module.h"

#include <pybind11/numpy.h>

#include "bindings/errors.h"
#include "feedline/base/cpu.h"

namespace feedline::bindings {

PYBIND11_MODULE(_native, module, py::mod_gil_not_used()) {
  // pybind11 would load NumPy's API at its first use, letting go of the GIL where a daemon thread
  // cannot be parked.
  py::dtype::of<bool>();
  bind_errors();
  bind_lifecycle(module);
  bind_remote();
  bind_files(module);
  bind_examples(module);
  bind_ops(module);
  bind_image_ops(module);
  bind_queues(module);
  bind_stages(module);
  bind_feed(module);
  bind_datasets(module);
  bind_inspection(module);
  module.def("limit_cpu_level", [](int most) { limit_cpu_level(static_cast<CpuLevel>(most)); });
}

}  // namespace feedline::bindings
