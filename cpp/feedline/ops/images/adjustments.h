// Changes of colour by a given amount: Pillow's for uint8, and torchvision's for float32.
#pragma once

#include "feedline/ops/images/picture.h"

namespace feedline::adjust {

// Each needs a mask, which it leaves alone, or a picture that `has_colors`. Alpha stays as it is,
// except under `blur`. Levels and thresholds are from 0 to 255, whatever the dtype.

// A factor of 1 changes nothing; 0 gives black, flat gray, gray, and a smoothed image.
void brightness(Picture& picture, double factor);
void contrast(Picture& picture, double factor);
void saturation(Picture& picture, double factor);
void sharpness(Picture& picture, double factor);

// Keeps the highest 0 to 8 bits.
void posterize(Picture& picture, int bits);
// Inverts the samples at or above the threshold.
void solarize(Picture& picture, double threshold);
// Adds to the samples in the darker half. For uint8 only.
void solarize_add(Picture& picture, int levels);

void auto_contrast(Picture& picture);
void equalize(Picture& picture);
void blur(Picture& picture, double sigma);

}  // namespace feedline::adjust
