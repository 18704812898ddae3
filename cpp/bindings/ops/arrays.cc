// The ops on arrays and bytes.
#include "feedline/ops/arrays/arrays.h"

#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/ops/ops.h"
#include "bindings/remote.h"
#include "feedline/ops/arrays/transpose.h"
#include "feedline/ops/bytes/bytes.h"
#include "feedline/ops/chain.h"

namespace feedline::bindings {

void bind_arrays(py::module_& module) {
  using Dims = const std::vector<int64_t>&;
  py::classh<Op>(module, "Op")
      .def_property_readonly("is_random", &Op::is_random)
      .def("apply", [](const Op& op, py::handle input, uint64_t seed) {
        return apply_natively(input, [&](const Value& value) {
          OpCall call = {Random(derive_seed(seed, 0))};
          return op.apply(value, call);
        });
      });
  module.def("chain", chain);
  module.def("cast", [](std::string_view dtype) { return make_cast(dtype_named(dtype)); });
  module.def("reshape", [](Dims shape) { return make_reshape(shape_of(shape)); });
  module.def("transpose",
             [](Dims axes) -> OpPtr { return std::make_shared<Transpose>(shape_of(axes)); });
  module.def("pad_or_trim", [](int64_t length, py::handle fill) {
    return make_pad_or_trim(length, from_python(fill).as_array());
  });
  module.def("window", make_window);
  module.def("decode_raw", [](std::string_view dtype, Dims shape) {
    return make_decode_raw(dtype_named(dtype), shape_of(shape));
  });
  module.def("decode_tensor", [](const std::optional<std::string>& dtype) {
    return make_decode_tensor(dtype ? std::optional(dtype_named(*dtype)) : std::nullopt);
  });
  module.def("read_file", [](py::handle storage) { return make_read_file(store_of(storage)); });
}

}  // namespace feedline::bindings
