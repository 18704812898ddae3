// Zstandard as a `File` and a `Sink`. Use them through `compression.h`.
#pragma once

#include <memory>
#include <string_view>

#include "feedline/io/input.h"

namespace feedline {

inline constexpr size_t kZstdMagicBytes = 4;

// A skippable frame counts too, since `pzstd` begins its files with one.
bool starts_with_zstd_frame(std::string_view start);

// Takes windows of up to 2 GiB, which `zstd --long=31` writes, and holds one while it reads.
// It reports that window to the compressed file.
std::unique_ptr<File> zstd_file(Input compressed);

// Writes one frame, with a checksum, at zstd's default level.
std::unique_ptr<Sink> zstd_sink(std::unique_ptr<Sink> sink);

}  // namespace feedline
