// Samples that are stored as they are, and the two headers that may come ahead of them.
#pragma once

#include <optional>

#include "feedline/codecs/sound/info.h"
#include "feedline/value/array.h"

namespace feedline::sound {

struct Pcm {
  enum class Coding : uint8_t { kSigned, kUnsigned, kFloat, kALaw, kMuLaw };

  // Takes all the whole samples of `bytes`. Rejects a rate, channels or width that cannot be.
  void set_data(std::string_view bytes);
  // float32 [range.size(), channels], with integers scaled to [-1, 1).
  Array read(Range range) const;

  Info info;
  Coding coding = Coding::kSigned;
  int64_t width = 0;  // of a sample, in bytes
  bool is_big_endian = false;
  std::string_view data = {};
};

bool is_wav(std::string_view file);
bool is_sphere(std::string_view file);

// The frames, if that is what the WAV file holds.
std::optional<std::string_view> mp3_in_wav(std::string_view file);

// These give nothing if the samples are compressed.
std::optional<Pcm> parse_wav(std::string_view file);
std::optional<Pcm> parse_sphere(std::string_view file);

}  // namespace feedline::sound
