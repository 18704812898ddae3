// What the parsers of sound files share: numbers in either byte order, checksums and tags.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace feedline::sound {

inline unsigned byte_at(std::string_view bytes, size_t at) {
  return static_cast<uint8_t>(bytes[at]);
}

// The `size` bytes from `at` must exist.
inline uint64_t number_at(std::string_view bytes, size_t at, size_t size, bool is_big_endian) {
  uint64_t number = 0;
  for (size_t i = 0; i < size; ++i)
    number = number << 8 | byte_at(bytes, at + (is_big_endian ? i : size - 1 - i));
  return number;
}

inline uint64_t big_endian_at(std::string_view bytes, size_t at, size_t size) {
  return number_at(bytes, at, size, true);
}

inline void put_big_endian(char* to, size_t size, uint64_t number) {
  for (size_t i = size; i-- > 0; number >>= 8) to[i] = static_cast<char>(number);
}

inline bool has_at(std::string_view bytes, size_t at, std::string_view text) {
  return at <= bytes.size() && bytes.substr(at).starts_with(text);
}

// A writer that cannot seek back leaves a size at, or a little under, 2 or 4 GiB.
inline bool is_placeholder(uint64_t size) {
  constexpr uint64_t kSlack = 0x10000;
  const auto is_just_under = [&](uint64_t top) { return size <= top && size >= top - kSlack; };
  return is_just_under(uint64_t{1} << 31) || is_just_under(UINT32_MAX) || size == UINT64_MAX;
}

// For a CRC that goes from the top bit down, as those of FLAC and Ogg do.
template <class Sum>
constexpr std::array<Sum, 256> checksum_table(Sum polynomial) {
  constexpr int kTop = 8 * sizeof(Sum) - 1;
  std::array<Sum, 256> table = {};
  for (unsigned byte = 0; byte < 256; ++byte) {
    auto sum = static_cast<Sum>(byte << (kTop - 7));
    for (int bit = 0; bit < 8; ++bit) sum = (sum << 1) ^ ((sum >> kTop) != 0 ? polynomial : 0);
    table[byte] = sum;
  }
  return table;
}

// The size of the ID3v2 tag that `bytes` begin with, which may be more than is there; or 0.
size_t leading_tag_size(std::string_view bytes);

// Without the ID3v1 and APE tags at the end.
std::string_view without_trailing_tags(std::string_view file);

}  // namespace feedline::sound
