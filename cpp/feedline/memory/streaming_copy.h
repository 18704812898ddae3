// Copying into memory that is too large for the caches, without reading it into them first.
#pragma once

#include <cstddef>

namespace feedline {

// A destination of this many bytes will have left the caches by the time that it is used.
inline constexpr size_t kWorthStreaming = size_t{16} << 20;

// As `memcpy`, but call `finish_streaming` before another thread may see the bytes.
void copy_streaming(char* to, const char* from, size_t size);
void finish_streaming();

}  // namespace feedline
