#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "feedline/ops/draws.h"
#include "feedline/ops/images/adjustments.h"
#include "feedline/ops/images/image_op.h"
#include "feedline/ops/images/policies.h"
#include "feedline/ops/images/warper.h"

namespace feedline {
namespace {

// One operation's turn at a picture.
struct Turn : Warper {
  double either_way(double extreme) const { return sign * strength * extreme; }
  int whole(int extreme, int most) const {
    return static_cast<int>(std::min<double>(strength * extreme, most));
  }
  double between(double low, double high) const {
    return std::min(low + (high - low) * strength, high);
  }
  // A factor that passes 1 at half strength, and one that moves away from 1 as strength grows.
  double factor() const { return strength * 1.8 + 0.1; }
  double increasing_factor() const { return std::max(0.1, 1 + either_way(0.9)); }

  double strength;  // the magnitude over 10
  double sign;
};

struct TimmOperation {
  std::string_view name;
  void (*apply)(const Turn&);
};

// clang-format off
constexpr auto kTimmOperations = std::to_array<TimmOperation>({
  {"Rotate", [](const Turn& t) { t.rotate(t.either_way(30)); }},
  {"ShearX", [](const Turn& t) { t.shear_x(t.either_way(0.3)); }},
  {"ShearY", [](const Turn& t) { t.shear_y(t.either_way(0.3)); }},
  {"TranslateXRel", [](const Turn& t) { t.shift_x(t.either_way(0.45) * t.picture.size().width); }},
  {"TranslateYRel", [](const Turn& t) { t.shift_y(t.either_way(0.45) * t.picture.size().height); }},
  {"AutoContrast", [](const Turn& t) { adjust::auto_contrast(t.picture); }},
  {"Equalize", [](const Turn& t) { adjust::equalize(t.picture); }},
  {"Invert", [](const Turn& t) { adjust::solarize(t.picture, 0); }},
  {"Posterize", [](const Turn& t) { adjust::posterize(t.picture, t.whole(4, 8)); }},
  {"PosterizeIncreasing", [](const Turn& t) { adjust::posterize(t.picture, 4 - t.whole(4, 4)); }},
  {"Solarize", [](const Turn& t) { adjust::solarize(t.picture, t.whole(256, 256)); }},
  {"SolarizeIncreasing",
   [](const Turn& t) { adjust::solarize(t.picture, 256 - t.whole(256, 256)); }},
  {"SolarizeAdd", [](const Turn& t) { adjust::solarize_add(t.picture, t.whole(110, 128)); }},
  {"Color", [](const Turn& t) { adjust::saturation(t.picture, t.factor()); }},
  {"Contrast", [](const Turn& t) { adjust::contrast(t.picture, t.factor()); }},
  {"Brightness", [](const Turn& t) { adjust::brightness(t.picture, t.factor()); }},
  {"Sharpness", [](const Turn& t) { adjust::sharpness(t.picture, t.factor()); }},
  {"ColorIncreasing", [](const Turn& t) { adjust::saturation(t.picture, t.increasing_factor()); }},
  {"ContrastIncreasing", [](const Turn& t) { adjust::contrast(t.picture, t.increasing_factor()); }},
  {"BrightnessIncreasing",
   [](const Turn& t) { adjust::brightness(t.picture, t.increasing_factor()); }},
  {"SharpnessIncreasing",
   [](const Turn& t) { adjust::sharpness(t.picture, t.increasing_factor()); }},
  {"Desaturate", [](const Turn& t) { adjust::saturation(t.picture, 1 - t.between(0.5, 1)); }},
  {"GaussianBlur", [](const Turn& t) { adjust::blur(t.picture, t.between(0.1, 2)); }},
});
// clang-format on

class TimmRandAugment final : public ImageOp {
 public:
  TimmRandAugment(TimmPolicy policy, Interpolation interpolation, std::vector<double> fill)
      : policy_(std::move(policy)), interpolation_(interpolation), fill_(std::move(fill)) {
    for (const std::string& name : policy_.operations) {
      const auto* found = std::ranges::find(kTimmOperations, name, &TimmOperation::name);
      if (found == kTimmOperations.end()) reject("timm has no operation named '", name, "'");
      operations_.push_back(found);
    }
  }

  bool is_random() const override { return true; }

  void edit(Picture& picture) const override {
    Random random = picture.call().random.split();
    if (!picture.is_mask() && picture.dtype() != DType::kUint8) {
      reject("RandAugment.from_timm needs uint8 pixels, as timm does, got ", picture.dtype());
    }
    const Warper warper = Warper::checked("RandAugment", picture, interpolation_, fill_);
    std::vector<double> weights = policy_.weights;
    for (int64_t i = 0; i < policy_.num_ops; ++i) {
      const size_t chosen =
          weights.empty() ? random.below(operations_.size()) : draw_index(random, weights);
      if (!weights.empty()) weights[chosen] = 0;
      if (random.uniform() >= policy_.probability) continue;
      operations_[chosen]->apply({warper, draw_magnitude(random) / 10, draw_sign(random, 1)});
    }
  }

 private:
  double draw_magnitude(Random& random) const {
    const double magnitude = std::isinf(policy_.magnitude_std)
                                 ? random.uniform(0, policy_.magnitude)
                                 : policy_.magnitude + policy_.magnitude_std * draw_normal(random);
    return std::clamp(magnitude, 0.0, policy_.magnitude_max);
  }

  TimmPolicy policy_;
  Interpolation interpolation_;
  std::vector<double> fill_;
  std::vector<const TimmOperation*> operations_;
};

}  // namespace

OpPtr make_timm_rand_augment(TimmPolicy policy, Interpolation interpolation,
                             std::vector<double> fill) {
  return std::make_shared<TimmRandAugment>(std::move(policy), interpolation, std::move(fill));
}

}  // namespace feedline
