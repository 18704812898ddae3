// Tells sound files by their content, and reads them.
#pragma once

#include "feedline/codecs/media/container.h"
#include "feedline/codecs/sound/sndfile.h"

namespace feedline::sound {

// An open file, for one thread.
class Reader {
 public:
  virtual ~Reader() = default;

  // The length is the one that `read` delivers, whatever a header says.
  virtual const Info& info() const = 0;
  // float32 [range.size(), channels]: the same values as in a read of everything. Call it once.
  virtual Array read(Range range) = 0;
};

// Decodes nothing. Null for a format that takes a `ContainerCodec`. Both arguments must outlive it.
std::unique_ptr<Reader> open_sound(std::string_view file, const FindSndfile& find_sndfile);

std::unique_ptr<Reader> reader_of(Sound decoded);

}  // namespace feedline::sound
