// A polyphase filter: a sinc under a Kaiser window, tabulated for each offset between the grids.
#include "feedline/codecs/sound/resample.h"

#include <cmath>
#include <map>
#include <numbers>
#include <numeric>
#include <vector>

#include "feedline/codecs/image/vectorized.h"
#include "feedline/codecs/sound/lanes.h"

namespace feedline::sound {
namespace {

// Flat to 91% of the lower Nyquist frequency, and 120 dB down from there on up.
constexpr double kCutoff = 0.9568;
constexpr double kKaiserBeta = 13.0;
constexpr int64_t kWidth = 188;  // in samples of the lower rate
// With more offsets than this for a sample of the lower rate, those between are interpolated.
constexpr int64_t kMostPhases = 1024;

double bessel_i0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; term > 1e-12 * sum; ++k) sum += term *= x * x / (4.0 * k * k);
  return sum;
}

// Row p of `phases` + 1 is for an output that lies p / `phases` after tap `taps` / 2 - 1.
struct FilterTable {
  FilterTable(int64_t up, int64_t down, int64_t taps)
      : phases(std::min(up, (kMostPhases * std::min(up, down) + down - 1) / down)) {
    const double scale = std::min(1.0, static_cast<double>(up) / down);
    const double gain = scale * kCutoff / bessel_i0(kKaiserBeta);
    const int64_t centre = taps / 2 - 1;
    weights.reserve((phases + 1) * taps);
    for (int64_t phase = 0; phase <= phases; ++phase) {
      for (int64_t tap = 0; tap < taps; ++tap) {
        const double time = (tap - centre - static_cast<double>(phase) / phases) * scale;
        const double inside = 1 - 4 * time * time / (kWidth * kWidth);
        const double angle = std::numbers::pi * kCutoff * time;
        const double sinc = angle == 0 ? 1 : std::sin(angle) / angle;
        const double window = inside > 0 ? bessel_i0(kKaiserBeta * std::sqrt(inside)) : 0;
        weights.push_back(static_cast<float>(gain * sinc * window));
      }
    }
  }

  int64_t phases;
  std::vector<float> weights;
};

// Valid until this thread's next call. A table has under 2 MB.
const FilterTable& filter_table(int64_t up, int64_t down, int64_t taps) {
  constexpr size_t kMostTables = 16;
  thread_local std::map<std::pair<int64_t, int64_t>, FilterTable> tables;
  if (tables.size() == kMostTables && !tables.contains({up, down})) tables.clear();
  return tables.try_emplace({up, down}, up, down, taps).first->second;
}

// `kCount` outputs that have the same weights, and so load them once.
template <int kCount>
void filter(const float* weights, int64_t taps, const float* input, int64_t input_step,
            float* output, int64_t output_step) {
  Lanes sums[kCount] = {};
  for (int64_t tap = 0; tap < taps; tap += kLanes) {
    Lanes weight;
    std::memcpy(&weight, weights + tap, sizeof weight);
#pragma GCC unroll 8
    for (int i = 0; i < kCount; ++i) {
      Lanes samples;
      std::memcpy(&samples, input + i * input_step + tap, sizeof samples);
      sums[i] += samples * weight;
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kCount; ++i) {
    const Lanes& sum = sums[i];
    output[i * output_step] =
        ((sum[0] + sum[4]) + (sum[1] + sum[5])) + ((sum[2] + sum[6]) + (sum[3] + sum[7]));
  }
}

struct Polyphase {
  // `window` begins with the first tap of the first output.
  void run(const float* window, Range outputs, float* result, int64_t stride) const {
    constexpr int kTogether = 8;
    const int64_t origin = outputs.begin * down / up;
    for (int64_t tile = outputs.begin; tile < outputs.end; tile += kTogether * up) {
      for (int64_t first = tile; first < std::min(tile + up, outputs.end); ++first) {
        const float* weights = weights_at(first * down % up);
        const float* input = window + (first * down / up - origin);
        float* output = result + (first - outputs.begin) * stride;
        if (first + (kTogether - 1) * up < outputs.end) {
          filter<kTogether>(weights, taps, input, down, output, up * stride);
          continue;
        }
        for (int64_t i = 0; first + i * up < outputs.end; ++i)
          filter<1>(weights, taps, input + i * down, 0, output + i * up * stride, 0);
      }
    }
  }

  const float* weights_at(int64_t offset) const {
    if (table.phases == up) return &table.weights[offset * taps];
    const float* below = &table.weights[offset * table.phases / up * taps];
    const float share = static_cast<float>(offset * table.phases % up) / static_cast<float>(up);
    for (int64_t tap = 0; tap < taps; ++tap)
      between[tap] = below[tap] + share * (below[taps + tap] - below[tap]);
    return between;
  }

  int64_t up, down, taps;
  const FilterTable& table;
  float* between;  // room for one row
};

}  // namespace

Resampling::Resampling(int64_t from, int64_t to)
    : up_(to / std::gcd(from, to)),
      down_(from / std::gcd(from, to)),
      taps_((kWidth * std::max(up_, down_) / up_ / kLanes + 1) * kLanes) {}

int64_t Resampling::output_length(int64_t input_length) const {
  const auto length = (static_cast<__uint128_t>(input_length) * up_ + down_ / 2) / down_;
  return static_cast<int64_t>(std::min<__uint128_t>(length, INT64_MAX));
}

Range Resampling::window_of(Range outputs) const {
  return {outputs.begin * down_ / up_ - (taps_ / 2 - 1),
          (outputs.end - 1) * down_ / up_ + taps_ / 2 + 1};
}

Range Resampling::inputs_for(Range outputs, int64_t input_length) const {
  if (changes_nothing() || outputs.size() == 0) return changes_nothing() ? outputs : Range();
  const Range window = window_of(outputs);
  return {std::clamp<int64_t>(window.begin, 0, input_length), std::min(window.end, input_length)};
}

void Resampling::run(const Array& input, int64_t input_begin, Range outputs, float* result) const {
  if (outputs.size() == 0) return;
  const int64_t channels = input.shape().without_first().count();
  const Range window = window_of(outputs);
  const Range known = {std::max(window.begin, input_begin),
                       std::min(window.end, input_begin + input.shape()[0])};
  const Array padded = Array::zeros(DType::kFloat32, {window.size()});
  const Array between(DType::kFloat32, {taps_});
  const Polyphase polyphase = {up_, down_, taps_, filter_table(up_, down_, taps_),
                               between.data<float>()};
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float* from = input.data<float>() + channel;
    float* to = padded.data<float>();
    for (int64_t i = known.begin; i < known.end; ++i)
      to[i - window.begin] = from[(i - input_begin) * channels];
    vectorized([=] { polyphase.run(to, outputs, result + channel, channels); });
  }
}

}  // namespace feedline::sound
