// Pillow's `ImageEnhance`: each change blends an image with a duller version of itself. A factor
// of 0 gives that version, 1 gives the image, and more than 1 exaggerates the difference.
#pragma once

#include "feedline/codecs/image/levels.h"
#include "feedline/codecs/image/pixels.h"

namespace feedline {

// Blends with the flat level `base`, which is 0 for a change of brightness.
LevelTable enhancing_table(int base, float factor);

// In all of these, both images are contiguous, of 1 to 4 channels, and alpha is left as it is.

// For uint8.
void enhance_contrast(const Pixels& from, float factor, const Pixels& to);
void enhance_saturation(const Pixels& from, float factor, const Pixels& to);

// For uint8, and for float32 from 0 to 1. The outermost pixels stay as they are.
void enhance_sharpness(const Pixels& from, float factor, const Pixels& to);

}  // namespace feedline
