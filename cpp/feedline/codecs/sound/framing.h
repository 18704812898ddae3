// Walks the framing of compressed files, without decoding. That finds cuts and true lengths, where
// libsndfile would trust a header or guess.
#pragma once

#include <optional>
#include <string>

#include "feedline/codecs/sound/info.h"

namespace feedline::sound {

// The file as the decoder is to see it: `head`, then `body`, then so many zeros.
struct MendedFile {
  std::string head = {};
  std::string_view body = {};
  uint64_t zeros = 0;
};

struct Framed {
  Info info;
  MendedFile file;
  bool seeks_exactly = false;
};

// `file` begins with "fLaC".
Framed parse_flac(std::string_view file);

// Nothing unless MPEG audio frames begin within `most_junk` bytes.
std::optional<Framed> parse_mp3(std::string_view file, size_t most_junk);

// `file` begins with "OggS". Gives "Vorbis" or "Opus" if it is one such stream, and nothing else.
std::optional<std::string_view> parse_ogg(std::string_view file);

}  // namespace feedline::sound
