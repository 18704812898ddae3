#include "feedline/codecs/sound/mel.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "feedline/base/error.h"
#include "feedline/codecs/image/vectorized.h"

namespace feedline::sound {
namespace {

constexpr int kFramePairs = kFrameLength / 2;

// Of the positive, normal float with these bits. The C library's differs between machines.
float logarithm(int32_t bits) {
  constexpr auto kRootOfHalf = std::bit_cast<int32_t>(std::numbers::sqrt2_v<float> / 2);
  const int32_t exponent = (bits - kRootOfHalf) >> 23;
  const auto near_one = std::bit_cast<float>(bits - exponent * (1 << 23));
  // ln x = 2 artanh((x - 1) / (x + 1))
  const float z = (near_one - 1) / (near_one + 1);
  const float square = z * z;
  const float series = 2 + square * (2.0F / 3 + square * (2.0F / 5 + square * (2.0F / 7)));
  return static_cast<float>(exponent) * std::numbers::ln2_v<float> + z * series;
}

}  // namespace

MelEnergies::MelEnergies(const Options& options)
    : half_(options.fft_size / 2),
      fft_(half_),
      roots_(roots_of_unity(options.fft_size)),
      window_(kFrameLength),
      bands_(options.bands),
      preemphasis_(options.preemphasis) {
  for (int i = 0; i < kFrameLength; ++i) window_[i] = static_cast<float>(options.window(i));
  // No band reaches the bin at the Nyquist frequency.
  for (int64_t number = 0; number < options.bands; ++number) {
    Band& band = bands_[number];
    for (int bin = 0; bin < half_; ++bin) {
      const double hertz = static_cast<double>(bin) * kSpeechRate / options.fft_size;
      const double weight = options.weight(number, hertz);
      if (weight <= 0) continue;
      if (band.weights.empty()) band.first_bin = bin;
      band.weights.push_back(static_cast<float>(weight));
    }
  }
}

int64_t MelEnergies::samples_read(int64_t frames) {
  return (frames + kLanes - 1) / kLanes * kLanes * kFrameStep + kFrameLength;
}

void MelEnergies::load_frames(const float* samples, ComplexLanes* pairs) const {
  for (int i = 0; i < kFramePairs; ++i) {
    gather(pairs[i].re, samples + 2 * i, kFrameStep);
    gather(pairs[i].im, samples + 2 * i + 1, kFrameStep);
  }
  if (preemphasis_ != 0) emphasize(pairs);
  for (int i = 0; i < kFramePairs; ++i) {
    pairs[i].re *= window_[2 * i];
    pairs[i].im *= window_[2 * i + 1];
  }
  std::fill(pairs + kFramePairs, pairs + half_, ComplexLanes());
}

void MelEnergies::emphasize(ComplexLanes* pairs) const {
  Lanes mean = {};
  for (int i = 0; i < kFramePairs; ++i) mean += pairs[i].re + pairs[i].im;
  mean /= static_cast<float>(kFrameLength);
  Lanes before = pairs[0].re - mean;
  for (int i = 0; i < kFramePairs; ++i) {
    const Lanes even = pairs[i].re - mean;
    const Lanes odd = pairs[i].im - mean;
    pairs[i].re = even - preemphasis_ * before;
    pairs[i].im = odd - preemphasis_ * even;
    before = odd;
  }
}

// Parts the spectra of the even and the odd samples, and joins them into that of the frame. The
// power of each bin goes to `re`.
void MelEnergies::take_powers(const ComplexLanes* spectrum, ComplexLanes* powers) const {
  for (int bin = 0; bin < half_; ++bin) {
    const ComplexLanes& own = spectrum[bin];
    const ComplexLanes& mirrored = spectrum[bin == 0 ? 0 : half_ - bin];
    const Lanes odd_re = own.im + mirrored.im;
    const Lanes odd_im = mirrored.re - own.re;
    const Lanes re = (own.re + mirrored.re) + (odd_re * roots_[bin][0] - odd_im * roots_[bin][1]);
    const Lanes im = (own.im - mirrored.im) + (odd_re * roots_[bin][1] + odd_im * roots_[bin][0]);
    powers[bin].re = (re * re + im * im) * 0.25F;
  }
}

void MelEnergies::sum_bands(const ComplexLanes* powers, int64_t frames, float* energies) const {
  for (const Band& band : bands_) {
    Lanes sum = {};
    const ComplexLanes* power = powers + band.first_bin;
    for (const float weight : band.weights) sum += (power++)->re * weight;
    for (int64_t frame = 0; frame < frames; ++frame) energies[frame * bands()] = sum[frame];
    ++energies;
  }
}

void MelEnergies::compute(const float* samples, int64_t frames, float* energies) const {
  std::vector<ComplexLanes> room(2 * half_);
  ComplexLanes* one = room.data();
  ComplexLanes* other = one + half_;
  for (int64_t first = 0; first < frames; first += kLanes) {
    vectorized([=, this] { load_frames(samples + first * kFrameStep, one); });
    const ComplexLanes* spectrum = fft_.transform(one, other);
    ComplexLanes* powers = spectrum == one ? other : one;
    vectorized([=, this] {
      take_powers(spectrum, powers);
      sum_bands(powers, std::min<int64_t>(kLanes, frames - first), energies + first * bands());
    });
  }
}

// Floats that are not negative are ordered as their bits are, and those compare in vectors.
float take_logarithms(std::span<float> energies, float floor) {
  constexpr int32_t kInfinity = 0x7f800000;
  const int32_t greatest = vectorized([=] {
    const auto least = std::bit_cast<int32_t>(floor);
    int32_t most = least;
    for (float& energy : energies) {
      const int32_t own = std::bit_cast<int32_t>(energy) & INT32_MAX;
      const int32_t bits = own > least ? own : least;
      most = bits > most ? bits : most;
      energy = logarithm(bits);
    }
    return most;
  });
  if (greatest >= kInfinity) reject("the samples hold NaN, or values too large for a spectrogram");
  return logarithm(greatest);
}

}  // namespace feedline::sound
