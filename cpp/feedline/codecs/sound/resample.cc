#include "feedline/codecs/sound/resample.h"

#include <numeric>

namespace feedline::sound {

Resampling::Resampling(int64_t from, int64_t to)
    : any_ratio_(to / std::gcd(from, to), from / std::gcd(from, to)),
      by_blocks_(BlockResampler::of(any_ratio_.up, any_ratio_.down)) {}

int64_t Resampling::output_length(int64_t input_length) const {
  return (input_length * any_ratio_.up + any_ratio_.down / 2) / any_ratio_.down;
}

Range Resampling::window_of(Range outputs) const {
  return by_blocks_ ? by_blocks_->window_of(outputs) : any_ratio_.window_of(outputs);
}

Range Resampling::inputs_for(Range outputs, int64_t input_length) const {
  if (changes_nothing()) return outputs;
  if (outputs.size() == 0) return {};
  const Range window = window_of(outputs);
  return {std::clamp<int64_t>(window.begin, 0, input_length), std::min(window.end, input_length)};
}

void Resampling::run(const Array& input, int64_t input_begin, Range outputs, float* result) const {
  if (outputs.size() == 0) return;
  const auto channels = static_cast<int64_t>(input.shape().without_first().count());
  const Range window = window_of(outputs);
  const Range known = {std::max(window.begin, input_begin),
                       std::min(window.end, input_begin + input.shape()[0])};
  const Array padded(DType::kFloat32, {window.size() + (by_blocks_ ? by_blocks_->overreach() : 0)});
  float* to = std::fill_n(padded.data<float>(), known.begin - window.begin, 0.0F);
  std::fill(to + known.size(), padded.data<float>() + padded.size(), 0.0F);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float* from = input.data<float>() + (known.begin - input_begin) * channels + channel;
    if (channels == 1) {
      std::copy_n(from, known.size(), to);
    } else {
      for (int64_t i = 0; i < known.size(); ++i) to[i] = from[i * channels];
    }
    if (by_blocks_) {
      by_blocks_->run(padded.data<float>(), outputs, result + channel, channels);
    } else {
      any_ratio_.run(padded.data<float>(), outputs, result + channel, channels);
    }
  }
}

}  // namespace feedline::sound
