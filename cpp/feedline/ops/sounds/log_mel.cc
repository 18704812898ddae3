// The log-mel spectrograms of Whisper and of Kaldi.
#include <cmath>
#include <limits>
#include <numbers>

#include "feedline/codecs/image/vectorized.h"
#include "feedline/codecs/sound/mel.h"
#include "feedline/ops/sounds/samples.h"
#include "feedline/ops/sounds/sounds.h"

namespace feedline {
namespace {

using sound::kFrameLength;
using sound::kFrameStep;
using sound::MelEnergies;

std::span<const float> mono_in(const Array& samples) {
  if (samples.rank() == 2 && samples.shape()[1] != 1)
    reject("LogMel takes one channel, of shape [T], got the shape ", samples.shape());
  return samples.items<const float>();
}

// What `MelEnergies` reads for so many frames, from `lead` samples ahead of the sound. The sound is
// padded with zeros to `length`, and mirrored at both ends.
Array framed_samples(std::span<const float> samples, int64_t length, int64_t lead, int64_t frames,
                     bool repeats_edge) {
  Array result(DType::kFloat32, {MelEnergies::samples_read(frames)});
  const int64_t size = result.shape()[0];
  const int64_t known = std::min<int64_t>(std::ssize(samples), length);
  const int64_t period = std::max<int64_t>(2 * (repeats_edge ? length : length - 1), 1);
  const auto mirrored = [&](int64_t place) {
    place = (place % period + period) % period;
    if (place >= length) place = period - place - (repeats_edge ? 1 : 0);
    return place < known ? samples[place] : 0.0F;
  };
  float* to = result.data<float>();
  const int64_t copied = std::min(known, size - lead);
  for (int64_t i = 0; i < lead; ++i) to[i] = mirrored(i - lead);
  std::copy_n(samples.begin(), copied, to + lead);
  for (int64_t i = lead + copied; i < size; ++i) to[i] = mirrored(i - lead);
  return result;
}

double hann(int sample, int period) {
  return 0.5 - 0.5 * std::cos(2 * std::numbers::pi * sample / period);
}

// Not positive outside `low` to `high`.
double triangle(double at, double low, double peak, double high) {
  return std::min((at - low) / (peak - low), (high - at) / (high - peak));
}

// Slaney's mel scale is linear up to 15, which is 1 kHz, and logarithmic from there.
MelEnergies::Options whisper_options(int64_t bands) {
  const double log_step = std::log(6.4) / 27;
  const double top = 15 + std::log(sound::kSpeechRate / 2000.0) / log_step;
  std::vector<double> edges(bands + 2);
  for (int64_t i = 0; i < bands + 2; ++i) {
    const double mel = top * i / (bands + 1);
    edges[i] = mel < 15 ? mel * 200 / 3 : 1000 * std::exp((mel - 15) * log_step);
  }
  return {.fft_size = kFrameLength,
          .bands = bands,
          .window = [](int sample) { return hann(sample, kFrameLength); },
          .weight =
              [edges](int64_t band, double hertz) {
                const double* own = &edges[band];
                return triangle(hertz, own[0], own[1], own[2]) * 2 / (own[2] - own[0]);
              }};
}

MelEnergies::Options kaldi_options(int64_t bands, double high_hertz) {
  const auto mel_of = [](double hertz) { return 1127 * std::log(1 + hertz / 700); };
  const double bottom = mel_of(20);
  const double step = (mel_of(high_hertz) - bottom) / (bands + 1);
  return {.fft_size = 512,
          .bands = bands,
          .window = [](int sample) { return std::pow(hann(sample, kFrameLength - 1), 0.85); },
          .weight =
              [=](int64_t band, double hertz) {
                const double low = bottom + band * step;
                return triangle(mel_of(hertz), low, low + step, low + 2 * step);
              },
          .preemphasis = 0.97F};
}

class WhisperLogMel final : public Op {
 public:
  WhisperLogMel(int64_t bands, std::optional<int64_t> length)
      : mel_(whisper_options(bands)), length_(length) {}

  Value apply(const Value& input, OpCall& call) const override {
    constexpr int64_t kLead = kFrameLength / 2;
    const Array array = as_samples(input);
    const std::span<const float> samples = mono_in(array);
    const int64_t length = length_.value_or(std::ssize(samples));
    const int64_t frames = length / kFrameStep;
    Array result = call.allocate_result(DType::kFloat32, {frames, mel_.bands()});
    if (frames == 0) return result;

    // The later frames see only zeros.
    const int64_t heard = std::min<int64_t>(frames, (std::ssize(samples) + kLead) / kFrameStep + 1);
    const std::span<float> values = result.items<float>().first(heard * mel_.bands());
    const Array framed = framed_samples(samples, length, kLead, heard, false);
    mel_.compute(framed.data<float>(), heard, values.data());
    const float silence = scale(values);
    std::ranges::fill(result.items<float>().subspan(values.size()), silence);
    return result;
  }

 private:
  // To the decimal logarithm, at most 8 below the greatest, as (x + 4) / 4. Gives that of silence.
  static float scale(std::span<float> energies) {
    constexpr float kLeastEnergy = 1e-10F;
    constexpr float kFactor = std::numbers::log10e_v<float> / 4;
    const float greatest = sound::take_logarithms(energies, kLeastEnergy) * kFactor + 1;
    const float floor = std::max(greatest - 2, -1.5F);
    vectorized([=] {
      for (float& value : energies) {
        const float scaled = value * kFactor + 1;
        value = scaled > floor ? scaled : floor;
      }
    });
    return floor;
  }

  MelEnergies mel_;
  std::optional<int64_t> length_;
};

class KaldiLogMel final : public Op {
 public:
  KaldiLogMel(int64_t bands, bool snips_edges, double high_hertz)
      : mel_(kaldi_options(bands, high_hertz)), snips_edges_(snips_edges) {}

  Value apply(const Value& input, OpCall& call) const override {
    const Array array = as_samples(input);
    const std::span<const float> samples = mono_in(array);
    const int64_t length = std::ssize(samples);
    const int64_t reach = snips_edges_ ? kFrameStep - kFrameLength : kFrameStep / 2;
    const int64_t frames = std::max<int64_t>(length + reach, 0) / kFrameStep;
    Array result = call.allocate_result(DType::kFloat32, {frames, mel_.bands()});
    if (frames == 0) return result;

    const int64_t lead = snips_edges_ ? 0 : (kFrameLength - kFrameStep) / 2;
    const Array framed = framed_samples(samples, length, lead, frames, true);
    mel_.compute(framed.data<float>(), frames, result.data<float>());
    sound::take_logarithms(result.items<float>(), std::numeric_limits<float>::epsilon());
    return result;
  }

 private:
  MelEnergies mel_;
  bool snips_edges_;
};

}  // namespace

OpPtr make_whisper_log_mel(int64_t bands, std::optional<int64_t> length) {
  return std::make_shared<WhisperLogMel>(bands, length);
}

OpPtr make_kaldi_log_mel(int64_t bands, bool snips_edges, double high_hertz) {
  return std::make_shared<KaldiLogMel>(bands, snips_edges, high_hertz);
}

}  // namespace feedline
