// The energy in mel bands of speech at 16 kHz, in frames of 25 ms every 10 ms.
#pragma once

#include <functional>
#include <span>

#include "feedline/codecs/sound/fft.h"

namespace feedline::sound {

inline constexpr int kSpeechRate = 16'000;
inline constexpr int kFrameLength = 400;
inline constexpr int kFrameStep = 160;

class MelEnergies {
 public:
  struct Options {
    int fft_size;
    int64_t bands;
    std::function<double(int sample)> window;
    std::function<double(int64_t band, double hertz)> weight;
    // Takes the mean off each frame, and then this share of each sample off the next.
    float preemphasis = 0;
  };

  explicit MelEnergies(const Options& options);

  int64_t bands() const { return static_cast<int64_t>(bands_.size()); }

  // How many samples `compute` reads. That is more than the frames cover.
  static int64_t samples_read(int64_t frames);
  // Writes [frames, bands]. Frame i begins at sample i * kFrameStep.
  void compute(const float* samples, int64_t frames, float* energies) const;

 private:
  struct Band {
    int first_bin = 0;
    std::vector<float> weights;
  };

  void load_frames(const float* samples, ComplexLanes* pairs) const;
  void emphasize(ComplexLanes* pairs) const;
  void take_powers(const ComplexLanes* spectrum, ComplexLanes* powers) const;
  void sum_bands(const ComplexLanes* powers, int64_t frames, float* energies) const;

  int half_;  // of the FFT's size: pairs of real samples are transformed as complex ones
  Fft fft_;
  std::vector<std::array<float, 2>> roots_;
  std::vector<float> window_;
  std::vector<Band> bands_;
  float preemphasis_;
};

// Replaces each energy by the natural logarithm of it or of `floor`, and gives the greatest of
// those. Rejects one that is not finite.
float take_logarithms(std::span<float> energies, float floor);

}  // namespace feedline::sound
