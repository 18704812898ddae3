// Recognises, in one comparison, the map entry in which a given key holds a single number.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "feedline/base/cpu.h"
#include "feedline/memory/bytes.h"

#if defined(FEEDLINE_X86)
#include <immintrin.h>
#endif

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
  static constexpr size_t kHalf = 32;
  static constexpr size_t kWidth = 2 * kHalf;
  static constexpr size_t kLongestKey = kWidth - 10 - 8;

  // All that is fixed for one size: the header, and the bits that continue a varint.
  struct alignas(kHalf) Pattern {
    std::array<char, kWidth> mask;
    std::array<char, kWidth> bits;
  };

  // These compare the half that starts `from` bytes into an entry.
  struct Portably {
    static bool fits(const char* entry, const Pattern& pattern, size_t from) {
      using Lanes [[gnu::vector_size(16)]] = uint64_t;
      Lanes differences = {};
      for (size_t at = from; at < from + kHalf; at += sizeof(Lanes)) {
        differences |= (load<Lanes>(entry + at) & load<Lanes>(&pattern.mask[at])) ^
                       load<Lanes>(&pattern.bits[at]);
      }
      return (differences[0] | differences[1]) == 0;
    }
  };
#if defined(FEEDLINE_X86)
  struct WithAvx2 {
    FEEDLINE_AVX2 static bool fits(const char* entry, const Pattern& pattern, size_t from) {
      const __m256i differences = _mm256_loadu_si256((const __m256i*)(entry + from)) ^
                                  _mm256_load_si256((const __m256i*)&pattern.bits[from]);
      return _mm256_testz_si256(differences,
                                _mm256_load_si256((const __m256i*)&pattern.mask[from])) != 0;
    }
  };
#endif

  ScalarStencil(std::string_view key, uint8_t kind_tag);

  size_t reach() const { return is_long_ ? kWidth : kHalf; }

  // If the entry at `at` fits, steps over it and gives the bytes of its number, padded with 0.
  // `reach()` bytes must be readable.
  template <class Compare>
  bool take(const char*& at, uint64_t& number) const {
    const size_t entry_size = static_cast<uint8_t>(at[1]) + 2;
    const size_t size = entry_size - header_size_;
    // No branch for the size: one out of range meets a pattern that has another length in it.
    const Pattern& pattern = patterns_[size % 8];
    if (!Compare::fits(at, pattern, 0) || (is_long_ && !Compare::fits(at, pattern, kHalf)))
      return false;
    number = load<uint64_t>(at + header_size_) << (-8 * size & 63) >> (-8 * size & 63);
    at += entry_size;
    return true;
  }

 private:
  size_t header_size_;
  bool is_long_;  // whether an entry may reach into the second half
  std::array<Pattern, 8> patterns_;
};

}  // namespace feedline
