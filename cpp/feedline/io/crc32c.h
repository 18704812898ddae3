// The checksum of the TFRecord format.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace feedline {

// CRC-32C (Castagnoli), by the CPU's instruction where it has one. `before` is the CRC of the bytes
// that came ahead of these.
uint32_t crc32c(std::string_view bytes, uint32_t before = 0);

// What a TFRecord file stores.
inline uint32_t masked(uint32_t crc) { return std::rotr(crc, 15) + 0xa282ead8; }
inline uint32_t masked_crc32c(std::string_view bytes) { return masked(crc32c(bytes)); }

}  // namespace feedline
