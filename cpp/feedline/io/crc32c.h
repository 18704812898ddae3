// The checksum of the TFRecord format.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace feedline {

// CRC-32C (Castagnoli), by the CPU's instruction where it has one.
uint32_t crc32c(std::string_view bytes);

// What a TFRecord file stores.
inline uint32_t masked_crc32c(std::string_view bytes) {
  return std::rotr(crc32c(bytes), 15) + 0xa282ead8;
}

}  // namespace feedline
