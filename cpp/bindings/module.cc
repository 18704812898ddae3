#include <pybind11/numpy.h>

#include "bindings/convert.h"
#include "bindings/engine/engine.h"
#include "bindings/errors.h"
#include "bindings/formats/formats.h"
#include "bindings/ops/ops.h"
#include "bindings/python/python.h"
#include "bindings/remote.h"
#include "feedline/base/cpu.h"

namespace feedline::bindings {

PYBIND11_MODULE(_native, module, py::mod_gil_not_used()) {
  // pybind11 would load NumPy's API at its first use, letting go of the GIL where a daemon thread
  // cannot be parked.
  py::dtype::of<bool>();
  // A class is bound ahead of the functions that name it, or the stub would get its C++ name.
  bind_errors();
  bind_lifecycle(module);
  bind_conversion(module);
  bind_remote(module);
  bind_ops(module);
  bind_formats(module);
  bind_engine(module);
  bind_fields(module);
  bind_python(module);
  module.attr("WAIT_SLICE_SECONDS") = std::chrono::duration<double>(kWaitSlice).count();
  module.def("limit_cpu_level", [](int most) { limit_cpu_level(static_cast<CpuLevel>(most)); });
}

}  // namespace feedline::bindings
