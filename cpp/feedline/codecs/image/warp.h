// Affine warps of images, as Pillow's `transform` samples them.
#pragma once

#include "feedline/codecs/image/affine.h"
#include "feedline/codecs/image/pixels.h"
#include "feedline/codecs/image/taps.h"

namespace feedline {

// Gives each pixel of `to` the colour of `from` at `to_source` of its centre, or the pixel `fill`
// if that is outside. Nearest takes any dtype and picks Pillow's pixels. Bilinear and bicubic take
// uint8, uint16 and float32, come within a level of Pillow, and do not antialias.
void warp(const Pixels& from, const Affine& to_source, Interpolation interpolation,
          const Array& fill, const Pixels& to);

}  // namespace feedline
