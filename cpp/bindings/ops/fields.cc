// The fields that a map applies its ops to, and those that follow. Python has checked them.
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "bindings/ops/ops.h"
#include "feedline/steps/steps.h"

namespace feedline::bindings {

void bind_fields(py::module_& module) {
  py::native_enum<Boxes::Format>(module, "BoxFormat", "enum.Enum")
      .value("xyxy", Boxes::Format::kXyxy)
      .value("xywh", Boxes::Format::kXywh)
      .value("cxcywh", Boxes::Format::kCxcywh)
      .value("yxyx", Boxes::Format::kYxyx)
      .finalize();
  const py::class_<Follower> follower(module, "Follower");
  module.def("mask_follower", [](std::string key, double fill, bool instances) {
    return Follower{std::move(key), Mask{fill, instances}};
  });
  module.def("boxes_follower", [](std::string key, Boxes::Format format, bool normalized,
                                  std::vector<std::string> per_box, double min_size) {
    return Follower{std::move(key), Boxes{format, normalized, std::move(per_box), min_size}};
  });
  module.def("keypoints_follower", [](std::string key, decltype(Keypoints::flip_pairs) flip_pairs) {
    return Follower{std::move(key), Keypoints{std::move(flip_pairs)}};
  });
  py::class_<Fields>(module, "Fields")
      .def(py::init<std::vector<std::string>, std::vector<Follower>, bool>());
  module.def("map_step", map_step);
  module.def("map_rows_step", map_rows_step);
}

}  // namespace feedline::bindings
