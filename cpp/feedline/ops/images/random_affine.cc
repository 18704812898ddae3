#include <cmath>
#include <utility>

#include "feedline/ops/images/geometry_ops.h"
#include "feedline/ops/images/image_op.h"

namespace feedline {

OpPtr make_random_affine(Interval degrees, double shift_x, double shift_y, Interval scale,
                         Interval shear_x, Interval shear_y, Interpolation interpolation,
                         std::vector<double> fill) {
  return make_image_op([=, fill = std::move(fill)](Picture& picture, Random& random) {
    const Size size = picture.size();
    const auto draw_shift = [&](double share, int64_t side) {
      return std::rint(random.uniform(-share, share) * static_cast<double>(side));
    };
    const Distortion distortion = {
        .degrees = draw_uniform(random, degrees),
        .shift = {draw_shift(shift_x, size.width), draw_shift(shift_y, size.height)},
        .scale = draw_uniform(random, scale),
        .shear = {draw_uniform(random, shear_x), draw_uniform(random, shear_y)},
    };
    picture.move({edit::Warp{distortion.to_source(size), interpolation}}, fill);
  });
}

}  // namespace feedline
