// Gzip and zlib, which are two wrappers around DEFLATE. compression.h has the contracts.
#pragma once

#include "feedline/io/compression.h"
#include "feedline/io/input.h"

namespace feedline {

std::unique_ptr<File> deflate_file(Input compressed, Compression compression);

// The memory that such a file takes besides its windows, when its input has this `buffer_limit`.
uint64_t inflater_bytes(uint64_t buffer_limit);

std::unique_ptr<Sink> deflate_sink(std::unique_ptr<Sink> sink, Compression compression);

}  // namespace feedline
