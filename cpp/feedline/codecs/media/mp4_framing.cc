#include "feedline/codecs/media/mp4_framing.h"

#include <algorithm>
#include <optional>

#include "feedline/base/wait.h"
#include "feedline/codecs/media/container.h"
#include "feedline/codecs/sound/file_bytes.h"
#include "feedline/codecs/sound/info.h"

namespace feedline {
namespace {

struct Box {
  bool is(std::initializer_list<std::string_view> types) const {
    return std::ranges::find(types, type) != types.end();
  }

  std::string type;
  uint64_t payload;  // where it begins
  uint64_t size;     // as stated, with the header
};

// Nothing if no whole header is there. A size of 0 means up to `end`.
std::optional<Box> box_at(MediaFile& file, uint64_t offset, uint64_t end) {
  Interrupt::check();
  const std::string_view head = file.at(offset, std::min<uint64_t>(16, end - offset));
  if (head.size() < 8) return std::nullopt;
  uint64_t size = sound::big_endian_at(head, 0, 4);
  const size_t head_size = size == 1 ? 16 : 8;
  if (head.size() < head_size) return std::nullopt;
  if (size <= 1) size = size == 0 ? end - offset : sound::big_endian_at(head, 8, 8);
  if (size < head_size) return std::nullopt;
  return Box{std::string(head.substr(4, 4)), offset + head_size, size};
}

class SampleCounts {
 public:
  explicit SampleCounts(MediaFile& file) : file_(file) {}

  // Looks into `box`, which ends at `end`.
  void check(const Box& box, uint64_t end, int depth = 0) {
    constexpr int kDeepest = 8;
    if (box.is({"trak"})) is_video_ = false;
    if (box.is({"hdlr"})) is_video_ |= file_.at(box.payload + 8, 4) == "vide";
    if (box.is({"stsz"})) add(number_in(box, 8), number_in(box, 4), is_video_);
    if (box.is({"trun"})) add(number_in(box, 4), 0, false);
    if (depth == kDeepest || !box.is({"moov", "trak", "mdia", "minf", "stbl", "moof", "traf"}))
      return;
    for (uint64_t offset = box.payload; const auto child = box_at(file_, offset, end);) {
      offset += std::min(child->size, end - offset);
      check(*child, offset, depth + 1);
    }
  }

 private:
  uint64_t number_in(const Box& box, uint64_t at) {
    const std::string_view bytes = file_.at(box.payload + at, 4);
    return sound::big_endian_at(bytes, 0, bytes.size());
  }

  // `size` is that of each sample, or 0 if they differ.
  void add(uint64_t count, uint64_t size, bool is_video) {
    // Old QuickTime sound counts its samples before compression, and gives them the size 1.
    constexpr uint64_t kMostSamplesInByte = 8;
    if (is_video && count > kMostVideoFrames)
      reject("the video has more frames than the limit of ", kMostVideoFrames);
    total_ += count;
    if (total_ / kMostSamplesInByte > file_.size() || (size > 1 && count * size > file_.size()))
      sound::fail_as_cut("MP4", "it cannot hold the ", count, " samples of its index");
  }

  MediaFile& file_;
  bool is_video_ = false;
  uint64_t total_ = 0;
};

}  // namespace

bool check_mp4(MediaFile& file) {
  SampleCounts counts(file);
  bool has_movie = false;
  bool has_fragments = false;
  bool has_segments = false;
  bool awaits_data = false;
  uint64_t offset = 0;
  while (const auto box = box_at(file, offset, file.size())) {
    if (box->size > file.size() - offset) {
      // Phones append data of their own, which is no box that could be cut.
      if (!box->is({"ftyp", "styp", "moov", "mdat", "moof", "mfra", "sidx", "free", "skip", "wide",
                    "uuid", "meta", "udta", "emsg", "prft"})) {
        break;
      }
      sound::fail_as_cut("MP4", "its '", box->type, "' box has ", file.size() - offset, " of ",
                         box->size, " bytes");
    }
    has_movie |= box->is({"moov"});
    has_fragments |= box->is({"moof"});
    has_segments |= box->is({"sidx"});
    awaits_data = box->is({"moof"}) || (awaits_data && !box->is({"mdat"}));
    offset += box->size;
    counts.check(*box, offset);
  }
  if (!has_movie) sound::fail_as_cut("MP4", "its index, the 'moov' box, is missing");
  if (awaits_data || (has_fragments && offset < file.size() && file.size() - offset < 8))
    sound::fail_as_cut("MP4", "it ends inside a fragment");
  return !has_segments;  // the demuxer leaves those for later
}

}  // namespace feedline
