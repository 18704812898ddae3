#include <numeric>

#include "feedline/ops/sounds/samples.h"
#include "feedline/ops/sounds/sounds.h"

namespace feedline {
namespace {

class SpecAugment final : public Op {
 public:
  struct Masks {
    // A run of an axis of that size.
    sound::Range draw(Random& random, int64_t size) const {
      const auto width = static_cast<int64_t>(random.below(std::min(widest, size) + 1));
      const auto begin = static_cast<int64_t>(random.below(size - width + 1));
      return {begin, begin + width};
    }

    int64_t count;
    int64_t widest;
  };

  SpecAugment(Masks of_bands, Masks of_time, std::optional<float> value)
      : of_bands_(of_bands), of_time_(of_time), value_(value) {}

  bool is_random() const override { return true; }

  Value apply(const Value& input, OpCall& call) const override {
    Random random = call.random.split();
    Array features = as_floats(input, 2, 2, "float features of shape [T, bands], as from LogMel");
    if (features.size() == 0) return features;
    const int64_t frames = features.shape()[0];
    const int64_t bands = features.shape()[1];
    const float value = value_ ? *value_ : mean_of(features.items<float>());
    Array result = call.allocate_result(DType::kFloat32, features.shape());
    float* to = result.data<float>();
    std::memcpy(to, features.data(), features.nbytes());
    for (int64_t mask = 0; mask < of_bands_.count; ++mask) {
      const sound::Range run = of_bands_.draw(random, bands);
      for (int64_t frame = 0; frame < frames; ++frame)
        std::fill_n(to + frame * bands + run.begin, run.size(), value);
    }
    for (int64_t mask = 0; mask < of_time_.count; ++mask) {
      const sound::Range run = of_time_.draw(random, frames);
      std::fill_n(to + run.begin * bands, run.size() * bands, value);
    }
    return result;
  }

 private:
  static float mean_of(std::span<const float> values) {
    return static_cast<float>(std::accumulate(values.begin(), values.end(), 0.0) / values.size());
  }

  Masks of_bands_;
  Masks of_time_;
  std::optional<float> value_;
};

}  // namespace

OpPtr make_spec_augment(int64_t band_masks, int64_t bands, int64_t time_masks, int64_t frames,
                        std::optional<float> value) {
  return std::make_shared<SpecAugment>(SpecAugment::Masks{band_masks, bands},
                                       SpecAugment::Masks{time_masks, frames}, value);
}

}  // namespace feedline
