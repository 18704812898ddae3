// Changes the rate of samples, with the band edges and the lengths of soxr's "HQ".
#pragma once

#include "feedline/codecs/sound/resamplers.h"
#include "feedline/value/array.h"

namespace feedline::sound {

class Resampling {
 public:
  // Only the ratio of the rates counts. They are below 2^32, and lengths at most `kMostSamples`.
  Resampling(int64_t from, int64_t to);

  bool changes_nothing() const { return any_ratio_.up == any_ratio_.down; }
  int64_t output_length(int64_t input_length) const;
  // The part of an input of that length which these outputs depend on.
  Range inputs_for(Range outputs, int64_t input_length) const;

  // `input` is float32 [T, channels] or [T], and begins at sample `input_begin`. What lies outside
  // it counts as silence. No value depends on which range is asked for.
  void run(const Array& input, int64_t input_begin, Range outputs, float* result) const;

 private:
  Range window_of(Range outputs) const;

  Polyphase any_ratio_;
  std::optional<BlockResampler> by_blocks_;
};

}  // namespace feedline::sound
