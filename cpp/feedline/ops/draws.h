// The distributions that ops draw from. Saved states depend on them: they must never change.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "feedline/base/random.h"

namespace feedline {

struct Interval {
  double low;
  double high;
};

inline double draw_uniform(Random& random, Interval ends) {
  return random.uniform(ends.low, ends.high);
}

// A number whose logarithm is uniform. Both ends are positive.
double draw_log_uniform(Random& random, Interval ends);

// `magnitude` or its negative, with equal chance.
double draw_sign(Random& random, double magnitude);

// An index into `weights`, with chances in proportion to them. At least one is positive.
size_t draw_index(Random& random, std::span<const double> weights);

// Standard normal numbers. They come in pairs, so the span's size must be even.
void draw_normals(Random& random, std::span<double> normals);
double draw_normal(Random& random);

// From Beta(alpha, alpha), for a positive `alpha`.
double draw_beta(Random& random, double alpha);

}  // namespace feedline
