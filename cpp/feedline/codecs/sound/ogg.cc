// Ogg (RFC 3533). The last page of each stream is flagged, so every cut shows.
#include "feedline/codecs/sound/file_bytes.h"
#include "feedline/codecs/sound/framing.h"

namespace feedline::sound {
namespace {

struct OggPage {
  bool begins_stream;
  bool ends_stream;
  uint64_t number;
  std::string_view payload;
};

// The decoder would pass over a damaged page, and give a shorter sound.
bool has_right_checksum(std::string_view page) {
  static constexpr auto kTable = checksum_table<uint32_t>(0x04c11db7);
  constexpr size_t kStoredAt = 22;
  uint32_t sum = 0;
  for (const std::string_view part :
       {page.substr(0, kStoredAt), std::string_view("\0\0\0\0", 4), page.substr(kStoredAt + 4)}) {
    for (const char byte : part) sum = sum << 8 ^ kTable[sum >> 24 ^ static_cast<uint8_t>(byte)];
  }
  return sum == number_at(page, kStoredAt, 4, false);
}

OggPage take_page(std::string_view& rest) {
  constexpr size_t kFixedPart = 27;
  if (rest.size() < kFixedPart) fail_as_cut("Ogg", "it ends inside a page");
  const size_t header_size = kFixedPart + byte_at(rest, kFixedPart - 1);
  size_t size = header_size;
  for (size_t i = kFixedPart; i < std::min(header_size, rest.size()); ++i) size += byte_at(rest, i);
  if (size > rest.size()) fail_as_cut("Ogg", "it ends inside a page");
  const unsigned flags = byte_at(rest, 5);
  const OggPage page = {(flags & 2) != 0, (flags & 4) != 0, number_at(rest, 18, 4, false),
                        rest.substr(header_size, size - header_size)};
  if (!has_right_checksum(rest.substr(0, size)))
    fail_as_damaged("Ogg", "page ", page.number, " has a wrong checksum");
  rest.remove_prefix(size);
  return page;
}

}  // namespace

std::optional<std::string_view> parse_ogg(std::string_view file) {
  const OggPage first = take_page(file);
  OggPage last = first;
  bool is_one_stream = true;
  while (file.starts_with("OggS")) {
    const OggPage page = take_page(file);
    is_one_stream &= !page.begins_stream;
    // The recording of a live stream has a gap behind its first pages, which hold the headers.
    if (is_one_stream && page.number > last.number + 1 && last.number > 2)
      fail_as_damaged("Ogg", "page ", last.number + 1, " is missing");
    last = page;
  }
  if (!last.ends_stream) {
    if (file.size() >= 4) fail_as_damaged("Ogg", "no page follows page ", last.number);
    fail_as_cut("Ogg", "its last page is missing");
  }
  if (is_one_stream && first.payload.starts_with("OpusHead")) return "Opus";
  if (is_one_stream && first.payload.starts_with("\x01vorbis")) return "Vorbis";
  return std::nullopt;
}

}  // namespace feedline::sound
