// The ops on arrays and bytes.
#include "feedline/ops/arrays/arrays.h"

#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/ops/arguments.h"
#include "bindings/ops/ops.h"
#include "bindings/remote.h"
#include "feedline/ops/arrays/transpose.h"
#include "feedline/ops/bytes/bytes.h"
#include "feedline/ops/chain.h"
#include "feedline/ops/fields.h"

namespace feedline::bindings {

void bind_arrays(py::module_& module) {
  py::classh<Op>(module, "Op")
      .def_property_readonly("is_random", &Op::is_random)
      .def(
          "apply",
          [](const Op& op, py::handle input, uint64_t seed, bool takes_images) {
            const auto apply = [&](Value& value) {
              Random random(derive_seed(seed, 0));
              // With no op to follow, files are the frames of a clip.
              const bool are_files =
                  value.get<Array>() && value.get<Array>()->dtype() == DType::kString;
              apply_to_fields(op, {.keys = {""}, .are_images = takes_images && !are_files}, value,
                              random);
              return value;
            };
            return apply_natively(input, apply, takes_images ? Form::kImages : Form::kArrays);
          },
          py::arg("input"), py::arg("seed"), py::arg("takes_images") = false);
  module.def("chain", chain);
  list_array_ops(offer_to(module));
  list_byte_ops(offer_to(module));
  module.def("transpose",
             [](const Shape& axes) -> OpPtr { return std::make_shared<Transpose>(axes); });
  module.def("read_file", [](py::handle storage) { return make_read_file(store_of(storage)); });
}

}  // namespace feedline::bindings
