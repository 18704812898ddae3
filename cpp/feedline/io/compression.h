// Gzip, zlib and zstd streams around a whole file.
#pragma once

#include <memory>

#include "feedline/base/error.h"
#include "feedline/io/file.h"

namespace feedline {

enum class Compression : uint8_t { kNone, kGzip, kZlib, kZstd };

// "none", "gzip", "zlib" or "zstd".
std::string to_string(Compression compression);

// The reverse; nothing for another name, such as "auto".
inline std::optional<Compression> compression_named(std::string_view name) {
  for (const Compression kind :
       {Compression::kNone, Compression::kGzip, Compression::kZlib, Compression::kZstd}) {
    if (to_string(kind) == name) return kind;
  }
  return std::nullopt;
}

// The compression whose header `start` begins with.
Compression sniff_compression(std::string_view start);

class Input;

// The inflated bytes, as a file without a size that must be read in order. Every gzip member,
// zlib stream or zstd frame is read. All sound bytes come out before a cut or damage is thrown as
// kDataLoss.
std::unique_ptr<File> inflated(Input compressed, Compression compression);

// If `input`, which must be at its start, holds gzip or zstd, replaces it by the inflated bytes.
// It never takes anything for zlib, whose header is too short to tell from text.
Compression inflate_by_content(Input& input);

// Compresses what is written, and hands it on to `sink`.
std::unique_ptr<Sink> deflated(std::unique_ptr<Sink> sink, Compression compression);

// Between the members or frames of a compressed file, passes over the zeros with which tar programs
// and tapes fill a block.
void skip_padding(Input& compressed);

// For a stream that does not decode. Its checksum comes last, so the damage may lie far back.
Error invalid_stream(Compression compression, std::string_view detail);

}  // namespace feedline
