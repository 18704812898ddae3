// WAV in its forms RIFF, RIFX (big-endian), and RF64 or BW64 (with 64-bit sizes).
#include "feedline/codecs/sound/file_bytes.h"
#include "feedline/codecs/sound/pcm.h"

namespace feedline::sound {
namespace {

constexpr size_t kRiffHeader = 12;
constexpr size_t kChunkHeader = 8;

std::optional<Pcm> parse_format_chunk(std::string_view chunk, bool is_big_endian) {
  enum Tag : uint16_t { kIntegers = 1, kFloats = 3, kALaw = 6, kMuLaw = 7, kExtensible = 0xfffe };
  const auto field = [&](size_t at, size_t size) {
    if (at + size > chunk.size()) fail_as_damaged("WAV", "its format chunk is too short");
    return static_cast<int64_t>(number_at(chunk, at, size, is_big_endian));
  };
  Pcm pcm = {.info = {"WAV", field(4, 4), field(2, 2)},
             .width = (field(14, 2) + 7) / 8,
             .is_big_endian = is_big_endian};
  switch (field(0, 2) == kExtensible ? field(24, 4) : field(0, 2)) {
    case kIntegers:
      // Some writers put 24 bits into 4 bytes, and say so only by the size of a block.
      if (pcm.width == 3 && field(12, 2) == 4 * pcm.info.channels) pcm.width = 4;
      if (pcm.width == 1) pcm.coding = Pcm::Coding::kUnsigned;
      return pcm;
    case kFloats:
      pcm.coding = Pcm::Coding::kFloat;
      return pcm;
    case kALaw:
      pcm.coding = Pcm::Coding::kALaw;
      return pcm;
    case kMuLaw:
      pcm.coding = Pcm::Coding::kMuLaw;
      return pcm;
    default:
      return std::nullopt;
  }
}

bool begins_with_chunk(std::string_view rest, bool is_big_endian) {
  const auto is_printable = [](char letter) { return letter >= ' ' && letter <= '~'; };
  return rest.size() >= kChunkHeader && std::ranges::all_of(rest.substr(0, 4), is_printable) &&
         number_at(rest, 4, 4, is_big_endian) <= rest.size() - kChunkHeader;
}

std::string_view samples_in(std::string_view rest, uint64_t size, bool is_big_endian) {
  if (size == 0) return begins_with_chunk(rest, is_big_endian) ? rest.substr(0, 0) : rest;
  if (size > rest.size() && !is_placeholder(size))
    fail_as_cut("WAV", "it has ", rest.size(), " of ", size, " bytes of samples");
  return rest.substr(0, size);
}

std::pair<std::string_view, std::string_view> format_and_samples(std::string_view file) {
  const bool is_big_endian = file.starts_with("RIFX");
  std::optional<std::string_view> format;
  std::optional<std::string_view> samples;
  uint64_t long_size = UINT32_MAX;
  for (std::string_view rest = file.substr(kRiffHeader); !format || !samples;) {
    if (rest.size() < kChunkHeader)
      fail_as_cut("WAV", "it ends ahead of its ", format ? "samples" : "format chunk");
    const std::string_view name = rest.substr(0, 4);
    uint64_t size = number_at(rest, 4, 4, is_big_endian);
    rest.remove_prefix(kChunkHeader);
    if (name == "data") {
      samples = samples_in(rest, size == UINT32_MAX ? long_size : size, is_big_endian);
      size = samples->size();
    } else if (size > rest.size()) {
      fail_as_cut("WAV", "it ends inside its header");
    } else if (name == "fmt ") {
      format = rest.substr(0, size);
    } else if (name == "ds64" && size >= 16) {
      long_size = number_at(rest, 8, 8, false);
    }
    rest.remove_prefix(size);
    // A chunk of odd size is padded with a zero, which some writers leave out.
    if (size % 2 == 1 && !rest.empty() && !begins_with_chunk(rest, is_big_endian) &&
        !rest.starts_with("data")) {
      rest.remove_prefix(1);
    }
  }
  return {*format, *samples};
}

}  // namespace

bool is_wav(std::string_view file) {
  const std::string_view form = file.substr(0, 4);
  return (form == "RIFF" || form == "RIFX" || form == "RF64" || form == "BW64") &&
         has_at(file, 8, "WAVE");
}

std::optional<Pcm> parse_wav(std::string_view file) {
  const auto [format, samples] = format_and_samples(file);
  std::optional<Pcm> pcm = parse_format_chunk(format, file.starts_with("RIFX"));
  if (pcm) pcm->set_data(samples);
  return pcm;
}

std::optional<std::string_view> mp3_in_wav(std::string_view file) {
  const auto [format, samples] = format_and_samples(file);
  return format.starts_with(std::string_view("\x55\0", 2)) ? std::optional(samples) : std::nullopt;
}

}  // namespace feedline::sound
