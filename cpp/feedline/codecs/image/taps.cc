#include "feedline/codecs/image/taps.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace feedline {
namespace {

double triangle(double x) { return std::max(1.0 - std::fabs(x), 0.0); }

double cubic(double x) {
  constexpr double kA = -0.5;
  x = std::fabs(x);
  if (x < 1.0) return ((kA + 2.0) * x - (kA + 3.0)) * x * x + 1;
  return x < 2.0 ? (((x - 5) * x + 8) * x - 4) * kA : 0.0;
}

double sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

double lanczos(double x) { return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0; }

// Steps along by addition, as Pillow does: multiplying would pick other samples at exact ties.
void pick_nearest(Taps& taps, int64_t from, double scale, int64_t begin) {
  double position = scale * 0.5;
  for (int64_t skipped = 0; skipped < begin; ++skipped) position += scale;
  for (int64_t& first : taps.first) {
    first = std::min(static_cast<int64_t>(position), from - 1);
    position += scale;
  }
  taps.weights.assign(taps.length(), 1.0);
}

// When shrinking, the filter is stretched to cover every source sample, which is what antialiases.
template <double (*filter)(double)>
void weigh(Taps& taps, int64_t from, double scale, int64_t begin, double radius) {
  const double stretch = std::max(scale, 1.0);
  const double squeeze = 1.0 / stretch;
  const double support = radius * stretch;
  const auto center = [&](int64_t i) { return (begin + i + 0.5) * scale; };
  const auto edge = [from](double x) { return std::clamp<int64_t>(x, 0, from); };
  const auto low = [&](int64_t i) { return edge(center(i) - support + 0.5); };
  const auto high = [&](int64_t i) { return edge(center(i) + support + 0.5); };

  for (int64_t i = 0; i < taps.length(); ++i) taps.count = std::max(taps.count, high(i) - low(i));
  taps.weights.assign(taps.length() * taps.count, 0.0);
  for (int64_t i = 0; i < taps.length(); ++i) {
    taps.first[i] = std::min(low(i), from - taps.count);
    double* const weights = &taps.weights[i * taps.count];
    for (int64_t x = low(i), end = high(i); x < end; ++x) {
      weights[x - taps.first[i]] = filter((x - center(i) + 0.5) * squeeze);
    }
    const double total = std::accumulate(weights, weights + taps.count, 0.0);
    for (int64_t k = 0; k < taps.count; ++k) weights[k] /= total;
  }
}

}  // namespace

Taps::Taps(int64_t from, int64_t to, int64_t begin, int64_t length, Interpolation interpolation)
    : first(length) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  if (interpolation == Interpolation::kNearest || from == to) {
    pick_nearest(*this, from, scale, begin);
  } else if (interpolation == Interpolation::kBilinear) {
    weigh<triangle>(*this, from, scale, begin, 1.0);
  } else if (interpolation == Interpolation::kBicubic) {
    weigh<cubic>(*this, from, scale, begin, 2.0);
  } else {
    weigh<lanczos>(*this, from, scale, begin, 3.0);
  }
  source_begin = first.front();
  source_length = first.back() + count - source_begin;
  for (int64_t& index : first) index -= source_begin;
}

void Taps::reverse() {
  std::reverse(first.begin(), first.end());
  for (int64_t i = 0, j = length() - 1; i < j; ++i, --j) {
    double* const ahead = &weights[i * count];
    std::swap_ranges(ahead, ahead + count, &weights[j * count]);
  }
}

}  // namespace feedline
