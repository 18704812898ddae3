#include "feedline/io/compression.h"

#include <algorithm>
#include <array>

#include "feedline/io/deflate_streams.h"
#include "feedline/io/input.h"
#include "feedline/io/zstd_streams.h"

namespace feedline {

std::string to_string(Compression compression) {
  constexpr std::array kNames = {"none", "gzip", "zlib", "zstd"};
  return kNames[static_cast<size_t>(compression)];
}

Compression sniff_compression(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return Compression::kGzip;
  if (starts_with_zstd_frame(start)) return Compression::kZstd;
  if (start.size() < 2) return Compression::kNone;
  const unsigned header = static_cast<uint8_t>(start[0]) << 8 | static_cast<uint8_t>(start[1]);
  // Deflate, a window of at most 32 KiB, no preset dictionary, and the header's check bits.
  return (header & 0x8f20) == 0x0800 && header % 31 == 0 ? Compression::kZlib : Compression::kNone;
}

std::unique_ptr<File> inflated(Input compressed, Compression compression) {
  if (compression == Compression::kZstd) return zstd_file(std::move(compressed));
  return deflate_file(std::move(compressed), compression);
}

Compression inflate_by_content(Input& input) {
  const Compression found = sniff_compression(input.peek(kZstdMagicBytes));
  if (found == Compression::kNone || found == Compression::kZlib) return Compression::kNone;
  input = Input(inflated(std::move(input), found));
  return found;
}

std::unique_ptr<Sink> deflated(std::unique_ptr<Sink> sink, Compression compression) {
  if (compression == Compression::kNone) return sink;
  if (compression == Compression::kZstd) return zstd_sink(std::move(sink));
  return deflate_sink(std::move(sink), compression);
}

void skip_padding(Input& compressed) {
  if (compressed.offset() == 0) return;  // a file of only zeros is not a padded one
  for (auto shown = compressed.peek(1); shown.starts_with('\0'); shown = compressed.peek(1)) {
    compressed.advance(std::min(shown.find_first_not_of('\0'), shown.size()));
  }
}

Error invalid_stream(Compression compression, std::string_view detail) {
  return {Code::kDataLoss,
          concat("the file is damaged: its ", compression, " stream is invalid (", detail,
                 "), and records that came earlier from this file may be wrong")};
}

}  // namespace feedline
