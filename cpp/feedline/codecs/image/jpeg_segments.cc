#include "feedline/codecs/image/jpeg_segments.h"

#include <algorithm>
#include <cstdint>
#include <optional>

namespace feedline {
namespace {

constexpr uint8_t kEndOfImage = 0xd9;
constexpr uint8_t kStartOfScan = 0xda;

struct Segment {
  size_t begin;  // of its marker
  size_t end;    // past the end of the file, if that cuts it
  uint8_t marker;
};

// The first segment at or after `from`. Coded data and the markers within it are passed over.
std::optional<Segment> next_segment(std::string_view file, size_t from) {
  const auto byte = [file](size_t at) -> size_t { return static_cast<uint8_t>(file[at]); };
  for (size_t at = file.find('\xff', from); at < file.size() - 1; at = file.find('\xff', at + 1)) {
    const auto marker = static_cast<uint8_t>(byte(at + 1));
    if (marker == kEndOfImage) return Segment{at, at + 2, marker};
    const bool has_no_length = marker <= 1 || marker == 0xff || (marker >= 0xd0 && marker <= 0xd8);
    if (has_no_length) continue;
    const size_t length = at + 4 <= file.size() ? byte(at + 2) << 8 | byte(at + 3) : 0;
    return Segment{at, at + 2 + std::max<size_t>(length, 2), marker};
  }
  return std::nullopt;
}

// What follows `name` in the first APP1 segment that begins with it; empty if there is none.
std::string_view metadata_named(std::string_view file, std::string_view name) {
  constexpr uint8_t kApp1 = 0xe1;
  for (auto segment = next_segment(file, 0); segment; segment = next_segment(file, segment->end)) {
    const auto [begin, end, marker] = *segment;
    if (marker == kStartOfScan || marker == kEndOfImage || end > file.size()) break;
    const std::string_view payload = file.substr(begin + 4, end - begin - 4);
    if (marker == kApp1 && payload.starts_with(name)) return payload.substr(name.size());
  }
  return {};
}

}  // namespace

Orientation jpeg_orientation(std::string_view file) {
  return Orientation::of(metadata_named(file, {"Exif\0\0", 6}),
                         metadata_named(file, "http://ns.adobe.com/xap/1.0/"));
}

Buffer mend_cut_jpeg(std::string_view file) {
  constexpr std::string_view kEnd = "\xff\xd9";
  size_t kept = file.size();
  bool has_scan = false;
  for (auto segment = next_segment(file, 0); segment; segment = next_segment(file, segment->end)) {
    if (segment->marker == kEndOfImage) return {};
    if (segment->end > file.size()) {
      kept = segment->begin;
    } else if (segment->marker == kStartOfScan) {
      has_scan = true;
    }
  }
  if (!has_scan) return {};
  Buffer mended(kept + kEnd.size());
  std::ranges::copy(kEnd, std::copy_n(file.data(), kept, mended.data()));
  return mended;
}

}  // namespace feedline
