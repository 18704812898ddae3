// MPEG audio, of layers I to III. The length is found by counting frames.
#include <algorithm>
#include <array>
#include <vector>

#include "feedline/codecs/sound/file_bytes.h"
#include "feedline/codecs/sound/framing.h"

namespace feedline::sound {
namespace {

constexpr size_t kMpegHeader = 4;

struct MpegFrame {
  bool is_like(const MpegFrame& other) const {
    return layer == other.layer && rate == other.rate && channels == other.channels;
  }

  int layer;
  int64_t rate;
  int64_t channels;
  int64_t samples;
  size_t size;
};

int64_t bits_per_second(bool is_mpeg1, int layer, unsigned code) {
  using Row = std::array<int16_t, 14>;
  static constexpr std::array<Row, 5> kKilobits = {{
      {32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
      {32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
      {32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
      {32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
      {8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
  }};
  return 1000 * kKilobits[is_mpeg1 ? layer - 1 : 2 + std::min(layer, 2)][code - 1];
}

// The frame that `bytes` begin with, if they do. It may be longer than they are.
std::optional<MpegFrame> mpeg_frame(std::string_view bytes) {
  if (bytes.size() < kMpegHeader) return std::nullopt;
  const auto header = static_cast<uint32_t>(big_endian_at(bytes, 0, kMpegHeader));
  const unsigned version = header >> 19 & 3;
  const int layer = 4 - static_cast<int>(header >> 17 & 3);
  const unsigned bit_rate_code = header >> 12 & 15;
  const unsigned rate_code = header >> 10 & 3;
  if (header >> 21 != 0x7ff || version == 1 || layer == 4 || bit_rate_code == 0 ||
      bit_rate_code == 15 || rate_code == 3) {
    return std::nullopt;
  }
  const bool is_mpeg1 = version == 3;
  const int64_t rate = std::array{44'100, 48'000, 32'000}[rate_code] >> std::min(3 - version, 2U);
  const int64_t samples = layer == 1 ? 384 : layer == 3 && !is_mpeg1 ? 576 : 1152;
  const int64_t slot = layer == 1 ? 4 : 1;
  const int64_t slots = samples / 8 / slot * bits_per_second(is_mpeg1, layer, bit_rate_code) / rate;
  return MpegFrame{layer, rate, (header >> 6 & 3) == 3 ? 1 : 2, samples,
                   static_cast<size_t>((slots + (header >> 9 & 1)) * slot)};
}

// Any bytes may look like one header, so it takes three in a row, or fewer that reach the end.
bool begins_run(std::string_view bytes, bool may_be_cut) {
  const auto first = mpeg_frame(bytes);
  if (!first) return false;
  for (int seen = 0; seen < 3 && !bytes.empty(); ++seen) {
    if (bytes.size() < kMpegHeader) return may_be_cut;
    const auto frame = mpeg_frame(bytes);
    if (!frame || !frame->is_like(*first)) return false;
    if (frame->size > bytes.size()) return may_be_cut || seen == 2;
    bytes.remove_prefix(frame->size);
  }
  return true;
}

// From the next run of frames on; empty if none begins within `most_junk` bytes.
std::string_view next_run(std::string_view bytes, size_t most_junk) {
  for (size_t at = 0; at < bytes.size() && at <= most_junk; ++at) {
    if (begins_run(bytes.substr(at), at == 0)) return bytes.substr(at);
  }
  return {};
}

struct MpegFrames {
  std::vector<std::string_view> runs;  // without the junk and tags between them
  int64_t count = 0;
  size_t bytes = 0;
  size_t largest = 0;
};

MpegFrames walk_frames(std::string_view rest, const MpegFrame& first) {
  MpegFrames frames;
  while (!rest.empty()) {
    size_t at = 0;
    for (std::optional<MpegFrame> frame; (frame = mpeg_frame(rest.substr(at))); at += frame->size) {
      if (!frame->is_like(first)) {
        if (at > 0) break;
        reject("the MP3 file changes its rate or channels after ", frames.count, " frames");
      }
      if (frame->size > rest.size() - at) fail_as_cut("MP3", "it ends inside frame ", frames.count);
      ++frames.count;
      frames.largest = std::max(frames.largest, frame->size);
    }
    frames.runs.push_back(rest.substr(0, at));
    frames.bytes += at;
    rest.remove_prefix(at);
    if (rest.size() < kMpegHeader && rest.starts_with('\xff'))
      fail_as_cut("MP3", "it ends inside frame ", frames.count);
    rest.remove_prefix(std::min(leading_tag_size(rest), rest.size()));
    rest = next_run(rest, rest.size());
  }
  return frames;
}

// A first frame that holds no sound, but facts about the others. Places are 0 for what it lacks.
struct XingFrame {
  size_t count_at = 0;
  size_t bytes_at = 0;
  int64_t delay = 0;    // the samples that the encoder put ahead of the sound,
  int64_t padding = 0;  // and behind it
};

std::optional<XingFrame> xing_frame(std::string_view bytes, const MpegFrame& frame) {
  const bool is_mono = frame.channels == 1;
  size_t at = kMpegHeader + (frame.samples == 1152 ? (is_mono ? 17 : 32) : (is_mono ? 9 : 17));
  if (frame.layer != 3 || at + 16 > bytes.size()) return std::nullopt;
  if (!has_at(bytes, at, "Xing") && !has_at(bytes, at, "Info")) return std::nullopt;
  const unsigned flags = byte_at(bytes, at + 7);
  at += 8;
  const auto take = [&](unsigned flag, size_t size) {
    return (flags & flag) != 0 ? (at += size) - size : 0;
  };
  XingFrame xing = {take(1, 4), take(2, 4)};
  take(4, 100);                                     // a table for seeking
  take(8, 4);                                       // the quality
  if (at + 24 <= bytes.size() && bytes[at] != 0) {  // LAME's extension
    const auto both = static_cast<int64_t>(big_endian_at(bytes, at + 21, 3));
    xing.delay = both >> 12;
    xing.padding = both & 0xfff;
  }
  return xing;
}

// Puts the true counts into `head`. Too few frames are a cut, unless all promised bytes are there.
void mend_xing(std::string& head, const XingFrame& xing, const MpegFrames& frames) {
  constexpr int64_t kMiscounted = 1;  // some encoders count the Xing frame too
  const int64_t count = frames.count - 1;
  const auto promised = static_cast<int64_t>(big_endian_at(head, xing.count_at, 4));
  const bool has_all_bytes = xing.bytes_at != 0
                                 ? big_endian_at(head, xing.bytes_at, 4) <= frames.bytes
                                 : promised <= count + kMiscounted;
  if (promised > count && !has_all_bytes)
    fail_as_cut("MP3", "it has ", count, " of ", promised, " frames");
  put_big_endian(&head[xing.count_at], 4, count);
  if (xing.bytes_at != 0) put_big_endian(&head[xing.bytes_at], 4, frames.bytes);
}

}  // namespace

std::optional<Framed> parse_mp3(std::string_view file, size_t most_junk) {
  constexpr int64_t kDecoderDelay = 529;
  const std::string_view start = next_run(without_trailing_tags(file), most_junk);
  const auto first = mpeg_frame(start);
  if (!first) return std::nullopt;
  MpegFrames frames = walk_frames(start, *first);
  Framed mp3 = {.info = {"MP3", first->rate, first->channels}, .file = {}};

  const std::string_view first_bytes = start.substr(0, first->size);
  const auto xing = xing_frame(first_bytes, *first);
  if (xing) frames.runs.front().remove_prefix(first->size);
  mp3.info.length = (frames.count - (xing ? 1 : 0)) * first->samples;
  if (xing && xing->count_at != 0) {
    mend_xing(mp3.file.head.assign(first_bytes), *xing, frames);
    const int64_t trimmed = xing->delay + std::max(xing->padding, kDecoderDelay);
    mp3.info.length = std::max<int64_t>(mp3.info.length - trimmed, 0);
  } else {
    // libsndfile stops at a guess from the file's size. With these zeros it is never too low.
    mp3.file.zeros = (frames.count + 2) * (frames.largest + 1) - frames.bytes;
  }
  mp3.file.body = frames.runs.back();
  frames.runs.pop_back();
  for (const std::string_view run : frames.runs) mp3.file.head += run;
  return mp3;
}

}  // namespace feedline::sound
