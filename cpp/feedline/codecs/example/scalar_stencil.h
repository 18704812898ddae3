// Recognises, in one comparison, the map entry in which a given key holds a single number.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "feedline/memory/bytes.h"

namespace feedline {

// Writers encode such an entry in one way, with a `number` of `size` bytes:
//   tag length  tag length key  tag length  kind length  tag size  number
// The six bytes between the key and the number, as a little-endian word:
constexpr uint64_t list_prefix(uint8_t kind_tag, uint64_t size) {
  return (0x00'0a'02'00'04'12 | uint64_t{kind_tag} << 16) + size * 0x01'00'01'00'01'00;
}
inline constexpr uint8_t kFloatTag = 0x12;
inline constexpr uint8_t kInt64Tag = 0x1a;

class ScalarStencil {
 public:
  static constexpr size_t kWidth = 48;
  static constexpr size_t kLongestKey = kWidth - 10 - 8;

  ScalarStencil(std::string_view key, uint8_t kind_tag);

  // If the entry at `at` fits, steps over it and gives the bytes of its number, padded with 0.
  // `kWidth` bytes must be readable.
  bool take(const char*& at, uint64_t& number) const {
    const size_t entry_size = static_cast<uint8_t>(at[1]) + 2;
    const size_t size = entry_size - header_size_;
    // No branch for the size: one out of range meets a pattern that has another length in it.
    const Pattern& pattern = patterns_[size % 8];
    Lanes differences = {};
    for (size_t i = 0; i < pattern.bits.size(); ++i) {
      differences |= (load<Lanes>(at + sizeof(Lanes) * i) & pattern.mask[i]) ^ pattern.bits[i];
    }
    if ((differences[0] | differences[1]) != 0) return false;
    number = load<uint64_t>(at + header_size_) & pattern.number_mask;
    at += entry_size;
    return true;
  }

 private:
  using Lanes [[gnu::vector_size(16)]] = uint64_t;
  using Window = std::array<Lanes, kWidth / sizeof(Lanes)>;

  // All that is fixed for one size: the header, and the bits that continue a varint.
  struct Pattern {
    Window mask;
    Window bits;
    uint64_t number_mask;
  };

  size_t header_size_;
  std::array<Pattern, 8> patterns_;
};

}  // namespace feedline
