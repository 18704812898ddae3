#include <algorithm>
#include <utility>

#include "feedline/ops/images/geometry_ops.h"
#include "feedline/ops/images/image_op.h"
#include "feedline/ops/images/regions.h"

namespace feedline {
namespace {

// The factor that gives `from` the length `to`.
double factor_between(int64_t from, int64_t to) {
  return static_cast<double>(to) / static_cast<double>(from);
}

// Both sides, changed by `scale`. A sliver keeps one pixel.
template <class Scale>
Size scaled(Size size, Scale scale) {
  return {std::max<int64_t>(scale(size.height), 1), std::max<int64_t>(scale(size.width), 1)};
}

}  // namespace

OpPtr make_resize(Size size, Interpolation interpolation) {
  return make_image_op([=](Picture& picture) {
    picture.move({edit::Resize{size, interpolation}});
  });
}

OpPtr make_resize_shorter_side(int64_t length, Interpolation interpolation,
                               std::optional<int64_t> max_size) {
  return make_image_op([=](Picture& picture) {
    const int64_t shorter = std::min(picture.size().height, picture.size().width);
    Size size = scaled(picture.size(), [&](int64_t side) { return length * side / shorter; });
    if (const int64_t longer = std::max(size.height, size.width); max_size && longer > *max_size) {
      size = scaled(size, [&](int64_t side) {
        return side == longer ? *max_size : *max_size * side / longer;
      });
    }
    picture.move({edit::Resize{size, interpolation}});
  });
}

OpPtr make_random_shortest_size(std::vector<int64_t> lengths, Interpolation interpolation,
                                std::optional<int64_t> max_size) {
  return make_image_op([=, lengths = std::move(lengths)](Picture& picture, Random& random) {
    const Size image = picture.size();
    const auto [shorter, longer] = std::minmax(image.height, image.width);
    double factor = factor_between(shorter, lengths[random.below(lengths.size())]);
    if (max_size) factor = std::min(factor, factor_between(longer, *max_size));
    const Size size =
        scaled(image, [=](int64_t side) { return static_cast<int64_t>(side * factor); });
    picture.move({edit::Resize{size, interpolation}});
  });
}

OpPtr make_letterbox(Size size, std::vector<double> fill, bool centered) {
  return make_image_op([=, fill = std::move(fill)](Picture& picture) {
    const Size image = picture.size();
    const double factor = std::min(factor_between(image.height, size.height),
                                   factor_between(image.width, size.width));
    const Size fitted = scaled(image, [=](int64_t side) { return round_to_even(side * factor); });
    const int64_t top = centered ? (size.height - fitted.height) / 2 : 0;
    const int64_t left = centered ? (size.width - fitted.width) / 2 : 0;
    picture.move({edit::Resize{fitted, Interpolation::kBilinear},
                  edit::Crop{{-top, -left, size.height, size.width}}},
                 fill);
  });
}

}  // namespace feedline
