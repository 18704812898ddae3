#include "bindings/module.h"

#include "bindings/errors.h"
#include "feedline/base/cpu.h"

namespace feedline::bindings {

PYBIND11_MODULE(_native, module, py::mod_gil_not_used()) {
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
