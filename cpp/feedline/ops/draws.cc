#include "feedline/ops/draws.h"

#include <algorithm>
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
    const double normal = draw_normal(random);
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
// Marsaglia's polar method, a step at a time for many pairs, so that no step waits for the last.
void draw_normals(Random& random, std::span<double> normals) {
  constexpr size_t kPairs = 64;
  for (size_t begin = 0; begin < normals.size(); begin += 2 * kPairs) {
    const size_t pairs = std::min(kPairs, (normals.size() - begin) / 2);
    double* const points = &normals[begin];
    std::array<double, kPairs> squares;
    for (size_t i = 0; i < pairs;) {
      const double x = points[2 * i] = random.uniform(-1, 1);
      const double y = points[2 * i + 1] = random.uniform(-1, 1);
      const double square = squares[i] = x * x + y * y;
      i += static_cast<size_t>(square < 1) & static_cast<size_t>(square != 0);
    }
    std::array<double, kPairs> logs;
    for (size_t i = 0; i < pairs; ++i) logs[i] = std::log(squares[i]);
    for (size_t i = 0; i < pairs; ++i) {
      const double scale = std::sqrt(-2 * logs[i] / squares[i]);
      points[2 * i] *= scale;
      points[2 * i + 1] *= scale;
    }
  }
}

double draw_normal(Random& random) {
  std::array<double, 2> pair;
  draw_normals(random, pair);
  return pair[0];
}

double draw_beta(Random& random, double alpha) {
  const double first = draw_log_gamma(random, alpha);
  const double second = draw_log_gamma(random, alpha);
  return first == second ? 0.5 : 1 / (1 + std::exp(second - first));
}

}  // namespace feedline
