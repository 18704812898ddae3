// The image ops. Python has checked the arguments.
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "bindings/ops/arguments.h"
#include "bindings/ops/ops.h"
#include "bindings/ops/pillow_codec.h"
#include "feedline/ops/images/color_ops.h"
#include "feedline/ops/images/combinators.h"
#include "feedline/ops/images/decode_image.h"
#include "feedline/ops/images/geometry_ops.h"
#include "feedline/ops/images/normalize.h"
#include "feedline/ops/images/policies.h"
#include "feedline/ops/images/random_erasing.h"

namespace feedline::bindings {
namespace {

OpPtr decode_image(int64_t channels, DType dtype, bool draft, bool orient, bool truncated,
                   std::optional<Size> empty, bool as_tensorflow) {
  return std::make_shared<DecodeImage>(DecodeImage::Options{
      .format = {channels, dtype, as_tensorflow},
      .draft = draft,
      .orient = orient,
      .truncated = truncated,
      .empty = empty,
      .other_formats = pillow_codec(),
  });
}

OpPtr normalize(std::vector<Normalize::Channel> channels, DType dtype) {
  return std::make_shared<Normalize>(std::move(channels), dtype);
}

OpPtr random_erasing(double probability, Interval scale, Interval ratio,
                     std::optional<std::vector<double>> value) {
  return std::make_shared<RandomErasing>(
      RandomErasing::Options{probability, scale, ratio, std::move(value)});
}

}  // namespace

void bind_images(py::module_& module) {
  module.attr("MAX_PIXELS") = kMaxPixels;
  py::native_enum<Interpolation>(module, "Interpolation", "enum.Enum")
      .value("nearest", Interpolation::kNearest)
      .value("bilinear", Interpolation::kBilinear)
      .value("bicubic", Interpolation::kBicubic)
      .value("lanczos", Interpolation::kLanczos)
      .finalize();
  py::native_enum<ColorChange::Kind>(module, "ColorChange", "enum.Enum")
      .value("brightness", ColorChange::kBrightness)
      .value("contrast", ColorChange::kContrast)
      .value("saturation", ColorChange::kSaturation)
      .value("hue", ColorChange::kHue)
      .finalize();
  py::class_<TimmPolicy>(module, "TimmPolicy")
      .def(py::init<std::vector<std::string>, std::vector<double>, int64_t, double, double, double,
                    double>());

  module.def("decode_image", decode_image);
  module.def("normalize", normalize);
  module.def("random_erasing", random_erasing);
  list_geometry_ops(offer_to(module));
  list_color_ops(offer_to(module));
  list_policies(offer_to(module));
  list_combinators(offer_to(module));
}

}  // namespace feedline::bindings
