// Ops that draw their operations from a list of a dozen or so, geometric ones among them.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "feedline/codecs/image/taps.h"
#include "feedline/ops/op.h"

namespace feedline {

// torchvision's. Magnitudes are 0 to 30, and `fill` is as for `Fill`.
OpPtr make_rand_augment(int64_t num_ops, int64_t magnitude, Interpolation interpolation,
                        std::vector<double> fill);
OpPtr make_trivial_augment_wide(Interpolation interpolation, std::vector<double> fill);

// timm's RandAugment, for uint8. Magnitudes are in tenths of each operation's usual range.
struct TimmPolicy {
  std::vector<std::string> operations;  // timm's names
  // One for each operation, which are then drawn without replacement; or none, for equal chances.
  std::vector<double> weights;
  int64_t num_ops;
  double probability;  // that an operation which was drawn is applied
  double magnitude;
  double magnitude_std;  // infinity draws the magnitude evenly from 0 up
  double magnitude_max;
};
OpPtr make_timm_rand_augment(TimmPolicy policy, Interpolation interpolation,
                             std::vector<double> fill);

template <class Offer>
void list_policies(const Offer& offer) {
  offer("rand_augment", make_rand_augment);
  offer("trivial_augment_wide", make_trivial_augment_wide);
  offer("timm_rand_augment", make_timm_rand_augment);
}

}  // namespace feedline
