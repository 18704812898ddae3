// The filter is tabulated for each offset that an output can have from the inputs.
#include <cstring>
#include <vector>

#include "feedline/codecs/image/vectorized.h"
#include "feedline/codecs/sound/lanes.h"
#include "feedline/codecs/sound/low_pass.h"
#include "feedline/codecs/sound/resamplers.h"

namespace feedline::sound {
namespace {

// Row p of `phases` + 1 is for an output that lies p / `phases` after tap `taps` / 2 - 1.
class PhaseTable {
 public:
  explicit PhaseTable(const Polyphase& filter) : up_(filter.up), taps_(filter.taps) {
    constexpr int64_t kMostPhases = 1024;  // for a sample of the lower rate
    const double scale = std::min(1.0, static_cast<double>(up_) / filter.down);
    const int64_t centre = taps_ / 2 - 1;
    phases_ = std::min(up_, static_cast<int64_t>(kMostPhases * scale) + 1);
    for (int64_t phase = 0; phase <= phases_; ++phase) {
      for (int64_t tap = 0; tap < taps_; ++tap) {
        const double time = tap - centre - static_cast<double>(phase) / phases_;
        weights_.push_back(static_cast<float>(scale * low_pass(time * scale)));
      }
    }
  }

  // For an offset of so many parts in `up`. One between two rows is interpolated into `room`.
  const float* weights_at(int64_t offset, float* room) const {
    if (phases_ == up_) return &weights_[offset * taps_];
    const float* below = &weights_[offset * phases_ / up_ * taps_];
    const float share = static_cast<float>(offset * phases_ % up_) / static_cast<float>(up_);
    for (int64_t tap = 0; tap < taps_; ++tap)
      room[tap] = below[tap] + share * (below[taps_ + tap] - below[tap]);
    return room;
  }

 private:
  int64_t up_;
  int64_t taps_;
  int64_t phases_;
  std::vector<float> weights_;
};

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

}  // namespace

Polyphase::Polyphase(int64_t up, int64_t down)
    : up(up), down(down), taps((kFilterWidth * std::max(up, down) / up / kLanes + 1) * kLanes) {}

Range Polyphase::window_of(Range outputs) const {
  return {outputs.begin * down / up - (taps / 2 - 1), (outputs.end - 1) * down / up + taps / 2 + 1};
}

void Polyphase::run(const float* window, Range outputs, float* result, int64_t stride) const {
  constexpr int kTogether = 8;
  const auto& table = table_for<PhaseTable>(up, down, *this);
  std::vector<float> room(taps);
  const int64_t origin = outputs.begin * down / up;
  vectorized([&] {
    for (int64_t tile = outputs.begin; tile < outputs.end; tile += kTogether * up) {
      for (int64_t first = tile; first < std::min(tile + up, outputs.end); ++first) {
        const float* weights = table.weights_at(first * down % up, room.data());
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
  });
}

}  // namespace feedline::sound
