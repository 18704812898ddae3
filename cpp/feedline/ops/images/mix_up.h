// MixUp and CutMix of one pair of a batch's rows, with timm's distributions.
#pragma once

#include <cstdint>

#include "feedline/base/random.h"
#include "feedline/value/array.h"

namespace feedline {

struct MixUpOptions {
  int64_t num_classes = 1;
  // The alphas of the two Beta distributions. 0 turns one off.
  double mixup = 0.8;
  double cutmix = 1.0;
  double smoothing = 0.1;
  // Whether images are [..., channels, height, width], and not [..., height, width, channels].
  bool channels_first = false;
};

// Mixes two images with each other, in place, and writes `num_classes` floats to each soft label.
//
// The images do not overlap, and have one shape and one dtype: uint8, uint16 or a float type. An
// array of two axes is an image without channels. Other images, and a label that is no class, are
// rejected before anything is written. The result depends on nothing but the arguments.
void mix_pair(const MixUpOptions& options, const Array& image_a, const Array& image_b,
              int64_t label_a, int64_t label_b, float* soft_a, float* soft_b, Random random);

// Writes the soft label of a row that has no partner.
void keep_unmixed(const MixUpOptions& options, int64_t label, float* soft);

// Rejects a label that is no class. Call it first to learn which row of a pair is at fault.
void check_label(const MixUpOptions& options, int64_t label);

}  // namespace feedline
