// The image ops, and Pillow as the decoder of last resort. Python has checked the arguments.
#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/errors.h"
#include "bindings/ops/ops.h"
#include "feedline/ops/images/color_jitter.h"
#include "feedline/ops/images/decode_image.h"
#include "feedline/ops/images/geometry_ops.h"
#include "feedline/ops/images/normalize.h"

namespace feedline::bindings {
namespace {

using Sides = std::pair<int64_t, int64_t>;
using Ends = std::pair<double, double>;

Size to_size(Sides sides) { return {sides.first, sides.second}; }
Interval to_interval(Ends ends) { return {ends.first, ends.second}; }

Interpolation interpolation_named(std::string_view name) {
  if (name == "nearest") return Interpolation::kNearest;
  return name == "bicubic" ? Interpolation::kBicubic : Interpolation::kBilinear;
}

class PillowCodec final : public ImageCodec {
 public:
  Array decode(std::string_view file, const PixelFormat& format) const override {
    const WithGil gil;
    try {
      const py::object decode = py::module_::import("feedline.ops._pillow").attr("decode");
      const py::object pixels =
          call(decode, py::bytes(file), format.channels == 0, format.dtype == DType::kUint16);
      return from_python(pixels).as_array();
    } catch (const Error& error) {
      throw unwrapped(error);  // so that it gets its place, like a native decoder's
    }
  }
};

OpPtr decode_image(int64_t channels, std::string_view dtype, bool draft,
                   std::optional<Sides> empty) {
  return std::make_shared<DecodeImage>(DecodeImage::Options{
      .format = {channels, dtype_named(dtype)},
      .draft = draft,
      .empty = empty ? std::optional(to_size(*empty)) : std::nullopt,
      .other_formats = std::make_shared<PillowCodec>(),
  });
}

OpPtr resize(Sides size, std::string_view interpolation) {
  return make_resize(to_size(size), interpolation_named(interpolation));
}

OpPtr resize_shorter_side(int64_t length, std::string_view interpolation) {
  return make_resize_shorter_side(length, interpolation_named(interpolation));
}

OpPtr center_crop(Sides size) { return make_center_crop(to_size(size)); }

OpPtr random_crop(Sides size, Sides padding) {
  return make_random_crop(to_size(size), to_size(padding));
}

OpPtr random_resized_crop(Sides size, Ends scale, Ends ratio, std::string_view interpolation) {
  return make_random_resized_crop(to_size(size), to_interval(scale), to_interval(ratio),
                                  interpolation_named(interpolation));
}

// In the order of `ColorChange::Kind`; none for a change that is left out.
OpPtr color_jitter(const std::array<std::optional<Ends>, 4>& amounts) {
  std::vector<ColorRange> ranges;
  for (size_t kind = 0; kind < amounts.size(); ++kind) {
    if (const auto& ends = amounts[kind]) {
      ranges.push_back({static_cast<ColorChange::Kind>(kind), to_interval(*ends)});
    }
  }
  return make_color_jitter(std::move(ranges));
}

OpPtr normalize(const std::vector<std::pair<double, double>>& statistics, std::string_view dtype) {
  std::vector<Normalize::Channel> channels;
  channels.reserve(statistics.size());
  for (const auto& [mean, deviation] : statistics) channels.push_back({mean, deviation});
  return std::make_shared<Normalize>(std::move(channels), dtype_named(dtype));
}

}  // namespace

void bind_images(py::module_& module) {
  module.attr("MAX_PIXELS") = kMaxPixels;
  module.def("decode_image", decode_image);
  module.def("resize", resize);
  module.def("resize_shorter_side", resize_shorter_side);
  module.def("center_crop", center_crop);
  module.def("random_crop", random_crop);
  module.def("random_resized_crop", random_resized_crop);
  module.def("random_flip", make_random_flip);
  module.def("color_jitter", color_jitter);
  module.def("normalize", normalize);
}

}  // namespace feedline::bindings
