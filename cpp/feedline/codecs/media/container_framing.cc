#include "feedline/codecs/media/container_framing.h"

#include <algorithm>
#include <array>
#include <bit>

#include "feedline/base/wait.h"
#include "feedline/codecs/media/mp4_framing.h"
#include "feedline/codecs/sound/file_bytes.h"
#include "feedline/codecs/sound/framing.h"

namespace feedline {
namespace {

using sound::big_endian_at;
using sound::byte_at;
using sound::fail_as_cut;
using sound::has_at;

constexpr size_t kTransportPacket = 188;

// The end of a part of `size` bytes at `offset`, which must not be past that of the file.
uint64_t end_of_part(const MediaFile& file, uint64_t offset, uint64_t size,
                     std::string_view format) {
  Interrupt::check();
  if (size > file.size() - offset) {
    fail_as_cut(format, "the part at byte ", offset, " has ", file.size() - offset, " of its ",
                size, " bytes");
  }
  return offset + size;
}

// A recorder leaves the sizes of the segment and its clusters open; then their children count.
void check_matroska(MediaFile& file) {
  constexpr std::string_view kSegment = "\x18\x53\x80\x67";
  for (uint64_t offset = 0; offset < file.size();) {
    const std::string_view head = file.at(offset, 12);
    const auto width_at = [head](size_t at) -> size_t {
      return at < head.size() ? std::countl_zero(static_cast<uint8_t>(head[at])) + 1 : 1;
    };
    const size_t id_width = width_at(0);
    const size_t size_width = width_at(id_width);
    if (id_width > 4 || size_width > 8) return;  // no element
    offset = end_of_part(file, offset, id_width + size_width, "Matroska");
    const uint64_t open = (uint64_t{1} << 7 * size_width) - 1;
    const uint64_t size = big_endian_at(head, id_width, size_width) & open;
    if (size == open) continue;
    offset = end_of_part(file, offset, size, "Matroska");
    if (head.starts_with(kSegment) && size > 0) return;
  }
}

void check_avi(MediaFile& file) {
  for (uint64_t offset = 0; offset < file.size();) {
    const std::string_view head = file.at(offset, 8);
    if (head.size() < 8 || !head.starts_with("RIFF")) return;
    const uint64_t size = sound::number_at(head, 4, 4, false);
    if (size == UINT32_MAX) return;  // written to a pipe
    offset = end_of_part(file, offset, 8 + size, "AVI") + size % 2;
  }
}

void check_flv(MediaFile& file) {
  constexpr size_t kTagHead = 11;
  constexpr size_t kTagTail = 4;
  uint64_t offset = end_of_part(file, 0, 9 + kTagTail, "FLV");
  while (offset < file.size()) {
    end_of_part(file, offset, kTagHead, "FLV");
    const uint64_t size = big_endian_at(file.at(offset, kTagHead), 1, 3);
    offset = end_of_part(file, offset, kTagHead + size + kTagTail, "FLV");
  }
}

// The size of the AAC frame at `offset`, or 0 if none begins there.
uint64_t adts_size(MediaFile& file, uint64_t offset) {
  constexpr size_t kHead = 7;
  const std::string_view head = file.at(offset, kHead);
  if (head.size() < 2 || (big_endian_at(head, 0, 2) & 0xfff6) != 0xfff0) return 0;
  return head.size() < kHead ? kHead : big_endian_at(head, 3, 3) >> 5 & 0x1fff;
}

uint64_t adts_start(MediaFile& file) { return sound::leading_tag_size(file.at(0, 10)); }

void check_adts(MediaFile& file) {
  uint64_t offset = adts_start(file);
  while (const uint64_t size = adts_size(file, offset))
    offset = end_of_part(file, offset, size, "AAC");
  if (file.at(offset, 2) == "\xff") fail_as_cut("AAC", "it ends inside the header of a frame");
}

// Its last page must be whole, and end a stream.
void check_ogg(MediaFile& file) {
  constexpr uint64_t kLargestPage = 1 << 16;
  const std::string_view tail =
      file.at(file.size() - std::min(file.size(), kLargestPage), kLargestPage);
  if (const size_t page = tail.rfind("OggS"); page != std::string_view::npos)
    sound::parse_ogg(tail.substr(page));
}

// The formats whose header states the size of all that follows. A pipe leaves that open.
void check_stated_size(MediaFile& file) {
  constexpr std::string_view kAsf = "\x30\x26\xb2\x75\x8e\x66\xcf\x11";
  constexpr std::string_view kAsfProperties = "\xa1\xdc\xab\x8c\x47\xa9\xcf\x11";
  const std::string_view head = file.at(0, 4096);
  const auto require = [&](std::string_view format, uint64_t start, uint64_t size) {
    if (!sound::is_placeholder(size) && size != INT64_MAX)
      end_of_part(file, std::min(start, file.size()), size, format);
  };
  if (head.size() < 24) return;
  if (head.starts_with("FORM") && has_at(head, 8, "AIF"))
    require("AIFF", 8, big_endian_at(head, 4, 4));
  if (head.starts_with(".snd")) require("AU", big_endian_at(head, 4, 4), big_endian_at(head, 8, 4));
  if (head.starts_with("riff\x2e\x91")) require("Wave64", 0, sound::number_at(head, 16, 8, false));
  const size_t at = head.starts_with(kAsf) ? head.find(kAsfProperties) : head.npos;
  if (at != head.npos && at + 88 < head.size() && (byte_at(head, at + 88) & 1) == 0)  // not live
    require("ASF", 0, sound::number_at(head, at + 40, 8, false));
}

void check_caf(MediaFile& file) {
  constexpr size_t kHead = 12;
  for (uint64_t offset = 8; offset + kHead <= file.size();) {
    const uint64_t size = big_endian_at(file.at(offset, kHead), 4, 8);
    if (size == UINT64_MAX) return;  // written to a pipe
    offset = end_of_part(file, offset + kHead, size, "CAF");
  }
}

// The size of the AC-3 or E-AC-3 frame at `offset`, or 0 if none begins there.
uint64_t ac3_size(MediaFile& file, uint64_t offset) {
  constexpr std::array<uint64_t, 19> kKilobits = {32,  40,  48,  56,  64,  80,  96,  112, 128, 160,
                                                  192, 224, 256, 320, 384, 448, 512, 576, 640};
  constexpr std::array<uint64_t, 3> kRates = {48'000, 44'100, 32'000};
  constexpr size_t kHead = 6;
  const std::string_view head = file.at(offset, kHead);
  if (!head.starts_with("\x0b\x77") && (head != "\x0b" || offset == 0)) return 0;
  if (head.size() < kHead) return kHead;
  if (byte_at(head, 5) >> 3 > 10) return 2 * ((big_endian_at(head, 2, 2) & 0x7ff) + 1);
  const size_t rate = byte_at(head, 4) >> 6;
  const size_t code = byte_at(head, 4) & 63;
  if (rate >= kRates.size() || code / 2 >= kKilobits.size()) return 0;
  return 2 *
         (kKilobits[code / 2] * 96'000 / kRates[rate] + (kRates[rate] == 44'100 ? code % 2 : 0));
}

void check_ac3(MediaFile& file) {
  uint64_t offset = 0;
  while (const uint64_t size = ac3_size(file, offset))
    offset = end_of_part(file, offset, size, "AC-3");
}

bool is_transport_stream(std::string_view start) {
  for (size_t at = 0; at <= 3 * kTransportPacket; at += kTransportPacket) {
    if (at >= start.size() || byte_at(start, at) != 0x47) return false;
  }
  return true;
}

}  // namespace

std::string_view demuxer_of(MediaFile& file) {
  const std::string_view start = file.at(0, 4 * kTransportPacket);
  for (const char* box : {"ftyp", "moov", "mdat", "wide"}) {
    if (has_at(start, 4, box) && byte_at(start, 0) < ' ') return "mov";  // not "the wide road"
  }
  if (start.starts_with("\x1a\x45\xdf\xa3")) return "matroska";
  if (start.starts_with("RIFF") && has_at(start, 8, "AVI ")) return "avi";
  if (start.starts_with("FLV\x01")) return "flv";
  if (start.starts_with("GIF87a") || start.starts_with("GIF89a")) return "gif";
  if (is_transport_stream(start)) return "mpegts";
  return adts_size(file, adts_start(file)) != 0 ? "aac" : "";
}

ContainerFraming check_container(MediaFile& file) {
  const std::string_view demuxer = demuxer_of(file);
  if (demuxer == "mov") return {demuxer, check_mp4(file)};
  if (demuxer == "matroska") check_matroska(file);
  if (demuxer == "avi") check_avi(file);
  if (demuxer == "flv") check_flv(file);
  if (demuxer == "aac") check_adts(file);
  if (demuxer == "gif" && file.at(file.size() - 1, 1) != ";") fail_as_cut("GIF", "it has no end");
  if (demuxer == "mpegts" && file.size() % kTransportPacket != 0)
    fail_as_cut("MPEG-TS", "it ends inside a packet");
  if (file.at(0, 4) == "OggS") check_ogg(file);
  if (file.at(0, 4) == "caff") check_caf(file);
  check_ac3(file);
  check_stated_size(file);
  return {demuxer};
}

}  // namespace feedline
