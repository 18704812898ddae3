#include "feedline/ops/trail.h"

namespace feedline {

Size size_after(const Edit& edit, Size before) {
  if (const auto* crop = std::get_if<edit::Crop>(&edit)) return crop->rect.size();
  if (const auto* resize = std::get_if<edit::Resize>(&edit)) return resize->size;
  return before;
}

Affine map_of(const Edit& edit, Size before) {
  const auto height = static_cast<double>(before.height);
  const auto width = static_cast<double>(before.width);
  if (const auto* crop = std::get_if<edit::Crop>(&edit)) {
    return {.x0 = -static_cast<double>(crop->rect.left),
            .y0 = -static_cast<double>(crop->rect.top)};
  }
  if (const auto* resize = std::get_if<edit::Resize>(&edit)) {
    return {.xx = static_cast<double>(resize->size.width) / width,
            .yy = static_cast<double>(resize->size.height) / height};
  }
  if (const auto* flip = std::get_if<edit::Flip>(&edit)) {
    return flip->vertical ? Affine{.yy = -1, .y0 = height} : Affine{.xx = -1, .x0 = width};
  }
  return std::get<edit::Warp>(edit).to_source.inverse();
}

}  // namespace feedline
