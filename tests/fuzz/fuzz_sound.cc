// The input is a sound file. Any part of plain samples is that part of the whole, and a mended
// file is made of no more than the input. libsndfile is not called.
#include <cstring>

#include "feedline/codecs/sound/file_bytes.h"
#include "feedline/codecs/sound/framing.h"
#include "feedline/codecs/sound/pcm.h"
#include "fuzzing.h"

namespace feedline {
namespace {

void check_pcm(const std::optional<sound::Pcm>& pcm, std::string_view bytes) {
  if (!pcm) return;
  const int64_t length = pcm->info.length;
  require(length * pcm->info.channels <= std::ssize(bytes));
  const Array expected = pcm->read({0, length}).rows(length / 3, length / 2);
  const Array part = pcm->read({length / 3, length / 2});
  require(part.size() == 0 || std::memcmp(part.data(), expected.data(), part.nbytes()) == 0);
}

void check_framed(const std::optional<sound::Framed>& framed, std::string_view bytes) {
  if (!framed) return;
  require(framed->info.length >= 0 && framed->info.rate > 0 && framed->info.channels > 0);
  require(framed->file.head.size() + framed->file.body.size() <= bytes.size());
}

}  // namespace

void check(std::string_view bytes) {
  bytes.remove_prefix(std::min(sound::leading_tag_size(bytes), bytes.size()));
  succeeds([&] {
    if (sound::is_wav(bytes)) {
      check_pcm(sound::parse_wav(bytes), bytes);
    } else if (sound::is_sphere(bytes)) {
      check_pcm(sound::parse_sphere(bytes), bytes);
    } else if (bytes.starts_with("fLaC")) {
      check_framed(sound::parse_flac(bytes), bytes);
    } else if (bytes.starts_with("OggS")) {
      sound::parse_ogg(bytes);
    } else {
      check_framed(sound::parse_mp3(bytes, bytes.size()), bytes);
    }
  });
}

}  // namespace feedline
