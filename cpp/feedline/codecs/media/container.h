// The decoder of the media files that the core does not know, such as AAC and a video's sound.
#pragma once

#include <cstdint>

#include "feedline/value/array.h"

namespace feedline {

struct Sound {
  Array samples;     // float32 [T, channels]
  int64_t rate = 0;  // in Hz
};

// Safe on any number of threads. A file that it cannot read is an `Error`.
class ContainerCodec {
 public:
  virtual ~ContainerCodec() = default;

  virtual Sound decode_sound(const Bytes& file) const = 0;
  // In seconds, of a sound or a video, without decoding it.
  virtual double duration(const Bytes& file) const = 0;
};

}  // namespace feedline
