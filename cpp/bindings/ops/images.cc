// The image ops. Python has checked the arguments.
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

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

// Lets a Python tuple stand for a plain struct whose members have these types.
template <class Struct, class... Members>
struct FromTuple {
  PYBIND11_TYPE_CASTER(Struct, py::detail::const_name("tuple"));

  bool load(py::handle source, bool convert) {
    py::detail::make_caster<std::tuple<Members...>> tuple;
    if (!tuple.load(source, convert)) return false;
    value = std::apply([](auto... members) { return Struct{std::move(members)...}; },
                       static_cast<std::tuple<Members...>>(std::move(tuple)));
    return true;
  }
};

}  // namespace feedline::bindings

namespace pybind11::detail {

using feedline::bindings::FromTuple;

template <>
struct type_caster<feedline::Size> : FromTuple<feedline::Size, int64_t, int64_t> {};
template <>
struct type_caster<feedline::Interval> : FromTuple<feedline::Interval, double, double> {};
template <>
struct type_caster<feedline::Normalize::Channel>
    : FromTuple<feedline::Normalize::Channel, double, double> {};
template <>
struct type_caster<feedline::ColorRange>
    : FromTuple<feedline::ColorRange, feedline::ColorChange::Kind, feedline::Interval> {};
template <>
struct type_caster<feedline::View>
    : FromTuple<feedline::View, std::string, feedline::OpPtr, std::optional<int64_t>> {};

}  // namespace pybind11::detail

namespace feedline::bindings {
namespace {

OpPtr decode_image(int64_t channels, std::string_view dtype, bool draft, bool orient,
                   bool truncated, std::optional<Size> empty, bool as_tensorflow) {
  return std::make_shared<DecodeImage>(DecodeImage::Options{
      .format = {channels, dtype_named(dtype), as_tensorflow},
      .draft = draft,
      .orient = orient,
      .truncated = truncated,
      .empty = empty,
      .other_formats = pillow_codec(),
  });
}

OpPtr normalize(std::vector<Normalize::Channel> channels, std::string_view dtype) {
  return std::make_shared<Normalize>(std::move(channels), dtype_named(dtype));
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
  module.def("resize", make_resize);
  module.def("resize_shorter_side", make_resize_shorter_side);
  module.def("random_shortest_size", make_random_shortest_size);
  module.def("letterbox", make_letterbox);
  module.def("center_crop", make_center_crop);
  module.def("random_crop", make_random_crop);
  module.def("random_resized_crop", make_random_resized_crop);
  module.def("random_flip", make_random_flip);
  module.def("random_affine", make_random_affine);
  module.def("color_jitter", make_color_jitter);
  module.def("gaussian_blur", make_gaussian_blur);
  module.def("grayscale", make_grayscale);
  module.def("solarize", make_solarize);
  module.def("rand_augment", make_rand_augment);
  module.def("trivial_augment_wide", make_trivial_augment_wide);
  module.def("timm_rand_augment", make_timm_rand_augment);
  module.def("normalize", normalize);
  module.def("random_erasing", random_erasing);
  module.def("random_apply", make_random_apply);
  module.def("random_choice", make_random_choice);
  module.def("views", make_views);
}

}  // namespace feedline::bindings
