// The geometric operations that augmentation policies share.
#pragma once

#include <string_view>

#include "feedline/ops/images/picture.h"

namespace feedline {

// Warps one picture, always with the same interpolation and fill.
struct Warper {
  // Rejects at once what only some of the operations of `op` would, so that no error hangs on luck.
  static Warper checked(std::string_view op, Picture& picture, Interpolation interpolation,
                        Fill fill) {
    if (picture.has_colors(op))
      pixel_of(fill, picture.dtype(), ImageLayout::of(picture.shape()).channels);
    picture.move({});  // for the checks on whatever follows it
    return {picture, interpolation, fill};
  }

  // About the top left corner.
  void shear_x(double slope) const { warp({.xy = slope}); }
  void shear_y(double slope) const { warp({.yx = slope}); }
  // To the right and down, in pixels.
  void shift_x(double pixels) const { warp({.x0 = -pixels}); }
  void shift_y(double pixels) const { warp({.y0 = -pixels}); }
  // Anticlockwise, about the centre.
  void rotate(double degrees) const {
    warp(Distortion{.degrees = -degrees}.to_source(picture.size()));
  }

  void warp(const Affine& to_source) const {
    picture.move({edit::Warp{to_source, interpolation}}, fill);
  }

  Picture& picture;
  Interpolation interpolation;
  Fill fill;
};

}  // namespace feedline
