#include "feedline/ops/images/color_ops.h"

#include <utility>

#include "feedline/ops/images/adjustments.h"
#include "feedline/ops/images/image_op.h"

namespace feedline {

OpPtr make_color_jitter(std::vector<ColorRange> ranges) {
  return make_image_op([ranges = std::move(ranges)](Picture& picture, Random& random) {
    if (!picture.has_colors("ColorJitter")) return;
    std::vector<ColorChange> changes;
    changes.reserve(ranges.size());
    for (const auto& [kind, amounts] : ranges) {
      changes.push_back({kind, draw_uniform(random, amounts)});
      std::swap(changes.back(), changes[random.below(changes.size())]);
    }
    picture.paint([changes = std::move(changes)](const Pixels& from, const Pixels& to) {
      change_colors(from, changes, to);
    });
  });
}

OpPtr make_gaussian_blur(Interval sigma) {
  return make_image_op([=](Picture& picture, Random& random) {
    if (picture.has_colors("GaussianBlur")) adjust::blur(picture, draw_uniform(random, sigma));
  });
}

OpPtr make_grayscale() {
  return make_image_op([](Picture& picture) {
    if (picture.has_colors("Grayscale")) adjust::saturation(picture, 0);
  });
}

OpPtr make_solarize(double threshold) {
  return make_image_op([=](Picture& picture) {
    if (!picture.has_colors("Solarize")) return;
    const bool is_share = picture.dtype() == DType::kFloat32 && threshold <= 1;
    adjust::solarize(picture, is_share ? threshold * 255 : threshold);
  });
}

}  // namespace feedline
