#include "feedline/codecs/image/blur.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <type_traits>
#include <vector>

#include "feedline/codecs/image/scratch.h"
#include "feedline/codecs/image/vectorized.h"

namespace feedline {
namespace {

// The weights of the samples at each distance from the middle one.
std::vector<float> gaussian_weights(double sigma) {
  std::vector<double> bell(static_cast<size_t>(std::ceil(3 * sigma)) + 1);
  for (size_t i = 0; i < bell.size(); ++i) {
    const double deviations = static_cast<double>(i) / sigma;
    bell[i] = std::exp(-deviations * deviations / 2);
  }
  const double total = 2 * std::accumulate(bell.begin(), bell.end(), 0.0) - bell[0];
  std::vector<float> weights(bell.size());
  // A weight too small to matter would make denormal products, which are slow.
  std::ranges::transform(bell, weights.begin(),
                         [=](double x) { return x < 1e-12 ? 0 : x / total; });
  return weights;
}

// The index that `index` shows if an axis is mirrored about its end samples, as often as it takes.
int64_t reflected(int64_t index, int64_t length) {
  if (index >= 0 && index < length) return index;
  const int64_t period = std::max<int64_t>(2 * (length - 1), 1);
  const int64_t phase = std::abs(index) % period;
  return std::min(phase, period - phase);
}

// Sets `sums` to the weighted sum of `line(-radius)` to `line(radius)`, sample by sample.
template <class Line>
void blend_symmetric(const std::vector<float>& weights, Line line, int64_t count,
                     float* __restrict sums) {
  const auto* __restrict const middle = line(0);
  for (int64_t i = 0; i < count; ++i) sums[i] = weights[0] * middle[i];
  for (int64_t distance = 1; distance < std::ssize(weights); ++distance) {
    const auto* __restrict const before = line(-distance);
    const auto* __restrict const after = line(distance);
    const float weight = weights[distance];
    for (int64_t i = 0; i < count; ++i) sums[i] += weight * (before[i] + after[i]);
  }
}

// Each row is blurred down into a line with margins, and from there across.
template <class T>
void blur_rows(const Pixels& from, const std::vector<float>& weights, float* memory,
               const Pixels& to) {
  const int64_t height = from.size.height;
  const int64_t width = from.size.width;
  const int64_t channels = from.channels;
  const int64_t count = width * channels;
  const int64_t radius = std::ssize(weights) - 1;
  float* const sums = memory;
  float* const line = memory + count + radius * channels;
  for (int64_t y = 0; y < height; ++y) {
    blend_symmetric(
        weights, [&](int64_t dy) { return from.row<T>(reflected(y + dy, height)); }, count, line);
    for (int64_t distance = 1; distance <= radius; ++distance) {
      for (const int64_t x : {-distance, width - 1 + distance}) {
        std::copy_n(line + reflected(x, width) * channels, channels, line + x * channels);
      }
    }
    blend_symmetric(
        weights, [=](int64_t dx) { return line + dx * channels; }, count, sums);
    std::transform(sums, sums + count, to.row<T>(y), [](float sum) {
      if constexpr (std::is_integral_v<T>) return static_cast<T>(static_cast<int32_t>(sum + 0.5F));
      return static_cast<T>(sum);
    });
  }
}

}  // namespace

void gaussian_blur(const Pixels& from, double sigma, const Pixels& to) {
  const std::vector<float> weights = gaussian_weights(sigma);
  const Array lines =
      scratch_array(DType::kFloat32, {2, from.size.width + std::ssize(weights), from.channels});
  vectorized([&] {
    if (from.dtype == DType::kUint8)
      return blur_rows<uint8_t>(from, weights, lines.data<float>(), to);
    blur_rows<float>(from, weights, lines.data<float>(), to);
  });
}

}  // namespace feedline
