#include "feedline/codecs/image/affine.h"

#include <cmath>
#include <numbers>

namespace feedline {

Affine Affine::inverse() const {
  const double determinant = xx * yy - xy * yx;
  const Affine linear = {.xx = yy / determinant,
                         .xy = -xy / determinant,
                         .yx = -yx / determinant,
                         .yy = xx / determinant};
  const Point offset = linear({-x0, -y0});
  return {linear.xx, linear.xy, offset.x, linear.yx, linear.yy, offset.y};
}

Affine Distortion::to_source(Size size) const {
  constexpr double kRadians = std::numbers::pi / 180;
  const double angle = degrees * kRadians;
  const double slant = shear.y * kRadians;
  const double lean = std::tan(shear.x * kRadians);
  // Where the unit steps across and down go. They span an area of 1, which makes inverting easy.
  const Point across = {std::cos(angle - slant) / std::cos(slant),
                        std::sin(angle - slant) / std::cos(slant)};
  const Point down = {-across.x * lean - std::sin(angle), -across.y * lean + std::cos(angle)};
  const Affine linear = {
      .xx = down.y / scale, .xy = -down.x / scale, .yx = -across.y / scale, .yy = across.x / scale};
  const Point center = {static_cast<double>(size.width) / 2, static_cast<double>(size.height) / 2};
  const Point offset = linear({-center.x - shift.x, -center.y - shift.y});
  return {linear.xx, linear.xy, offset.x + center.x, linear.yx, linear.yy, offset.y + center.y};
}

}  // namespace feedline
