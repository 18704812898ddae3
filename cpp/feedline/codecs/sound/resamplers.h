// Two ways to give `up` samples for every `down`, which have no common factor. Each says which
// window of the input some outputs need, and makes them of it, `stride` floats apart.
#pragma once

#include <optional>

#include "feedline/codecs/sound/info.h"

namespace feedline::sound {

// Sums the weighted inputs around each output. It takes any ratio.
struct Polyphase {
  Polyphase(int64_t up, int64_t down);

  Range window_of(Range outputs) const;
  void run(const float* window, Range outputs, float* result, int64_t stride) const;

  int64_t up;
  int64_t down;
  int64_t taps;
};

// Transforms overlapping blocks, and transforms their low frequencies back at another size. That is
// several times as fast. Blocks lie at fixed places, so no value depends on the range asked for.
struct BlockResampler {
  // Nothing unless the ratio is of small numbers that `Fft` takes, as between all the usual rates.
  static std::optional<BlockResampler> of(int64_t up, int64_t down);

  Range window_of(Range outputs) const;
  // It reads up to this far beyond the window, to no effect.
  int64_t overreach() const;
  void run(const float* window, Range outputs, float* result, int64_t stride) const;

  // These three count units of `down` inputs, or of `up` outputs.
  int64_t size;    // of a block
  int64_t step;    // from one block to the next
  int64_t lead;    // by how much block 0 begins ahead of the sound
  int64_t spoilt;  // the outputs at each end of a block for which the filter wraps around
  int64_t up;
  int64_t down;
};

}  // namespace feedline::sound
