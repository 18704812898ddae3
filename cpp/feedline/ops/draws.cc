#include "feedline/ops/draws.h"

#include <cmath>
#include <numeric>

namespace feedline {
namespace {

// The logarithm of a draw from Gamma(shape), by Marsaglia and Tsang's method. For a small shape the
// draw itself would underflow.
double draw_log_gamma(Random& random, double shape) {
  const double boost = shape < 1 ? std::log(1 - random.uniform()) / shape : 0;
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const double normal = draw_normals(random)[0];
    const double root = 1 + normal / std::sqrt(9 * d);
    if (root <= 0) continue;
    const double cube = root * root * root;
    const double bound = normal * normal / 2 + d * (1 - cube + std::log(cube));
    if (std::log(1 - random.uniform()) < bound) return std::log(d * cube) + boost;
  }
}

}  // namespace

double draw_log_uniform(Random& random, Interval ends) {
  return std::exp(random.uniform(std::log(ends.low), std::log(ends.high)));
}

double draw_sign(Random& random, double magnitude) {
  return random.below(2) == 0 ? magnitude : -magnitude;
}

size_t draw_index(Random& random, std::span<const double> weights) {
  double left = random.uniform() * std::accumulate(weights.begin(), weights.end(), 0.0);
  size_t chosen = 0;
  for (size_t i = 0; i < weights.size() && left >= 0; ++i) {
    if (weights[i] > 0) chosen = i;
    left -= weights[i];
  }
  return chosen;
}

// Marsaglia's polar method.
std::array<double, 2> draw_normals(Random& random) {
  while (true) {
    const double x = random.uniform(-1, 1);
    const double y = random.uniform(-1, 1);
    const double square = x * x + y * y;
    if (square >= 1 || square == 0) continue;
    const double scale = std::sqrt(-2 * std::log(square) / square);
    return {x * scale, y * scale};
  }
}

double draw_beta(Random& random, double alpha) {
  const double first = draw_log_gamma(random, alpha);
  const double second = draw_log_gamma(random, alpha);
  return first == second ? 0.5 : 1 / (1 + std::exp(second - first));
}

}  // namespace feedline
