// torchvision's two policies, which differ only in their ranges and in how they pick magnitudes.
#include <cmath>
#include <utility>

#include "feedline/ops/draws.h"
#include "feedline/ops/images/adjustments.h"
#include "feedline/ops/images/image_op.h"
#include "feedline/ops/images/policies.h"
#include "feedline/ops/images/warper.h"

namespace feedline {
namespace {

constexpr int64_t kTopMagnitude = 30;

// What the operations do at the top magnitude.
struct Extremes {
  double shear;
  Point shift;
  double degrees;
  double enhancement;
  double lost_bits;
};

// As `torch.linspace` has it, in float32 and from the nearer end. Shifts and thresholds are then
// cut to whole numbers, where the last bit shows.
double ramp(double first, double last, int64_t magnitude) {
  const float step = (static_cast<float>(last) - static_cast<float>(first)) / kTopMagnitude;
  const bool from_first = magnitude < kTopMagnitude / 2;
  const auto steps = static_cast<float>(from_first ? magnitude : magnitude - kTopMagnitude);
  return std::fma(step, steps, static_cast<float>(from_first ? first : last));
}

void apply_random_operation(const Warper& warper, const Extremes& most, int64_t magnitude,
                            Random& random) {
  constexpr uint64_t kOperations = 14;
  Picture& picture = warper.picture;
  const uint64_t operation = random.below(kOperations);
  const double sign = draw_sign(random, 1);
  const auto amount = [&](double extreme) { return sign * ramp(0, extreme, magnitude); };
  const double factor = 1 + amount(most.enhancement);
  const double lost_bits = most.lost_bits * static_cast<double>(magnitude) / kTopMagnitude;
  // clang-format off
  switch (operation) {
    case 0: return warper.shear_x(amount(most.shear));
    case 1: return warper.shear_y(amount(most.shear));
    case 2: return warper.shift_x(std::trunc(amount(most.shift.x)));
    case 3: return warper.shift_y(std::trunc(amount(most.shift.y)));
    case 4: return warper.rotate(amount(most.degrees));
    case 5: return adjust::brightness(picture, factor);
    case 6: return adjust::saturation(picture, factor);
    case 7: return adjust::contrast(picture, factor);
    case 8: return adjust::sharpness(picture, factor);
    case 9: return adjust::posterize(picture, static_cast<int>(std::lrint(8 - lost_bits)));
    case 10: return adjust::solarize(picture, 255 * ramp(1, 0, magnitude));
    case 11: return adjust::auto_contrast(picture);
    case 12: return adjust::equalize(picture);
    default: return;  // the identity is one of the choices
  }
  // clang-format on
}

}  // namespace

OpPtr make_rand_augment(int64_t num_ops, int64_t magnitude, Interpolation interpolation,
                        std::vector<double> fill) {
  return make_image_op([=, fill = std::move(fill)](Picture& picture, Random& random) {
    const Warper warper = Warper::checked("RandAugment", picture, interpolation, fill);
    constexpr double kShare = 150.0 / 331;
    const Size size = picture.size();
    const Extremes most = {.shear = 0.3,
                           .shift = {kShare * size.width, kShare * size.height},
                           .degrees = 30,
                           .enhancement = 0.9,
                           .lost_bits = 4};
    for (int64_t i = 0; i < num_ops; ++i) apply_random_operation(warper, most, magnitude, random);
  });
}

OpPtr make_trivial_augment_wide(Interpolation interpolation, std::vector<double> fill) {
  return make_image_op([=, fill = std::move(fill)](Picture& picture, Random& random) {
    const Warper warper = Warper::checked("TrivialAugmentWide", picture, interpolation, fill);
    constexpr Extremes kMost = {
        .shear = 0.99, .shift = {32, 32}, .degrees = 135, .enhancement = 0.99, .lost_bits = 6};
    const auto magnitude = static_cast<int64_t>(random.below(kTopMagnitude + 1));
    apply_random_operation(warper, kMost, magnitude, random);
  });
}

}  // namespace feedline
