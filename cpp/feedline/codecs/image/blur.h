// Gaussian blur, as torchvision's `gaussian_blur` with a radius of three standard deviations.
#pragma once

#include "feedline/codecs/image/pixels.h"

namespace feedline {

// Blurs each channel on its own; the image is reflected at its edges. Both images are uint8 or
// float32, and `sigma` is positive.
void gaussian_blur(const Pixels& from, double sigma, const Pixels& to);

}  // namespace feedline
