// The input is a media container. Read from a file, its framing is the same as in memory.
#include <optional>

#include "feedline/codecs/media/container_framing.h"
#include "feedline/io/buffer_file.h"
#include "fuzzing.h"

namespace feedline {
namespace {

std::optional<std::pair<std::string_view, bool>> framing_of(MediaFile file) {
  ContainerFraming framing;
  if (!succeeds([&] { framing = check_container(file); })) return std::nullopt;
  return std::pair(framing.demuxer, framing.is_indexed);
}

}  // namespace

void check(std::string_view bytes) {
  const Bytes contents = Bytes::copy_of(bytes);
  require(framing_of(MediaFile(contents)) == framing_of(MediaFile(buffer_file(contents))));
}

}  // namespace feedline
