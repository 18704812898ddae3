// FLAC (RFC 9639). Each frame says where it lies, so the last one gives the length.
#include <bit>

#include "feedline/codecs/sound/file_bytes.h"
#include "feedline/codecs/sound/framing.h"

namespace feedline::sound {
namespace {

constexpr size_t kStreamInfoEnd = 42;
constexpr size_t kPackedFields = 18;  // 64 bits: the rate, channels, depth and length
constexpr uint64_t kLengthMask = (uint64_t{1} << 36) - 1;

constexpr auto kHeaderChecksum = checksum_table<uint8_t>(0x07);
constexpr auto kFrameChecksum = checksum_table<uint16_t>(0x8005);

// The samples of the frame that `bytes` begin with, if they do.
std::optional<Range> flac_frame(std::string_view bytes, int64_t usual_size) {
  if (bytes.size() < 6 || big_endian_at(bytes, 0, 2) >> 1 != 0x7ffc) return std::nullopt;
  const unsigned size_code = byte_at(bytes, 2) >> 4;
  const unsigned rate_code = byte_at(bytes, 2) & 15;
  const int ones = std::countl_one(static_cast<uint8_t>(bytes[4]));  // as in UTF-8
  if (size_code == 0 || rate_code == 15 || ones == 1 || ones == 8) return std::nullopt;
  const size_t size_at = 4 + std::max(ones, 1);
  const size_t size_bytes = size_code == 6 || size_code == 7 ? size_code - 5 : 0;
  const size_t rate_bytes = rate_code < 12 ? 0 : rate_code == 12 ? 1 : 2;
  const size_t header_size = size_at + size_bytes + rate_bytes + 1;
  if (header_size > bytes.size()) return std::nullopt;
  uint8_t sum = 0;
  for (size_t i = 0; i < header_size; ++i) sum = kHeaderChecksum[sum ^ byte_at(bytes, i)];
  if (sum != 0) return std::nullopt;

  int64_t number = byte_at(bytes, 4) & (0x7f >> ones);
  for (size_t i = 5; i < size_at; ++i) number = number << 6 | (byte_at(bytes, i) & 0x3f);
  int64_t size = size_code == 1 ? 192 : (size_code < 6 ? 144 : 1) << size_code;
  if (size_bytes > 0) size = static_cast<int64_t>(big_endian_at(bytes, size_at, size_bytes)) + 1;
  const bool counts_samples = (byte_at(bytes, 1) & 1) != 0;
  const int64_t begin = counts_samples ? number : number * usual_size;
  return Range{begin, begin + size};
}

// Whether the checksum of a frame comes out at the end of `bytes`; or anywhere, if junk may follow.
bool is_whole_frame(std::string_view bytes, bool may_have_junk) {
  uint16_t sum = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    sum = (sum << 8) ^ kFrameChecksum[(sum >> 8) ^ byte_at(bytes, i)];
    if (sum == 0 && may_have_junk) return true;
  }
  return sum == 0;
}

Range last_flac_frame(std::string_view frames, int64_t usual_size, int64_t promised_end) {
  constexpr int kMostTries = 8;  // a frame's data seldom looks like a header
  int tries = 0;
  for (size_t at = frames.size(); at-- > 0 && tries < kMostTries;) {
    if (byte_at(frames, at) != 0xff) continue;
    const auto frame = flac_frame(frames.substr(at), usual_size);
    if (!frame) continue;
    if (is_whole_frame(frames.substr(at), frame->end == promised_end)) return *frame;
    ++tries;
  }
  fail_as_cut("FLAC", "it ends inside a frame");
}

std::string_view after_metadata(std::string_view file) {
  size_t at = 4;
  for (bool is_last = false; !is_last;) {
    if (at + 4 > file.size()) fail_as_cut("FLAC", "it ends inside its header");
    is_last = (byte_at(file, at) & 0x80) != 0;
    at += 4 + big_endian_at(file, at + 1, 3);
  }
  if (at > file.size()) fail_as_cut("FLAC", "it ends inside its header");
  if (at < kStreamInfoEnd || (byte_at(file, 4) & 0x7f) != 0)
    fail_as_damaged("FLAC", "it does not begin with a STREAMINFO block");
  return file.substr(at);
}

}  // namespace

Framed parse_flac(std::string_view file) {
  const std::string_view frames = without_trailing_tags(after_metadata(file));
  const uint64_t packed = big_endian_at(file, kPackedFields, 8);
  const auto promised = static_cast<int64_t>(packed & kLengthMask);
  const auto usual_size = static_cast<int64_t>(big_endian_at(file, 10, 2));
  Framed flac = {.info = {"FLAC", static_cast<int64_t>(packed >> 44),
                          static_cast<int64_t>(packed >> 41 & 7) + 1},
                 .file = {std::string(file.substr(0, kStreamInfoEnd)), frames}};
  check_rate_and_channels(flac.info.rate, flac.info.channels);

  bool is_finished = false;
  if (!frames.empty()) {
    const auto first = flac_frame(frames, usual_size);
    if (!first) fail_as_damaged("FLAC", "no frame follows its header");
    const Range last = last_flac_frame(frames, usual_size, first->begin + promised);
    if (last.end <= first->begin) fail_as_damaged("FLAC", "its frames are out of order");
    flac.info.length = last.end - first->begin;
    flac.seeks_exactly = first->begin == 0;
    // Among frames of one size, only the true end is shorter. Then it is the header that is wrong.
    is_finished = (byte_at(frames, 1) & 1) == 0 && last.size() < usual_size;
  }
  if (flac.info.length < promised && !is_finished)
    fail_as_cut("FLAC", "it has ", flac.info.length, " of ", promised, " samples");

  flac.file.head[4] = '\x80';  // no other block follows
  put_big_endian(&flac.file.head[kPackedFields], 8,
                 (packed & ~kLengthMask) | (flac.info.length & kLengthMask));
  return flac;
}

}  // namespace feedline::sound
