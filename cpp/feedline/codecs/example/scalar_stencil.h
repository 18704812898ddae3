// Recognises, in one comparison, the map entry in which a given key holds a single number.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "feedline/base/cpu.h"
#include "feedline/codecs/example/usual_encoding.h"
#include "feedline/codecs/example/varints.h"
#include "feedline/memory/bytes.h"

#if defined(FEEDLINE_X86)
#include <immintrin.h>
#endif

namespace feedline {

class ScalarStencil {
 public:
  static constexpr size_t kHalf = 32;
  static constexpr size_t kWidth = 2 * kHalf;
  static constexpr size_t kLongestKey = kWidth - 10 - 8;

  using Words [[gnu::vector_size(kHalf)]] = uint64_t;

  struct Portably {
    static bool is_zero(const Words& words) {
      return (words[0] | words[1] | words[2] | words[3]) == 0;
    }
  };
#if defined(FEEDLINE_X86)
  struct WithAvx2 {
    FEEDLINE_AVX2 static bool is_zero(const Words& words) {
      return _mm256_testz_si256((__m256i)words, (__m256i)words) != 0;
    }
  };
#endif

  ScalarStencil(std::string_view key, uint8_t kind_tag);

  // How many bytes `take` reads of each entry.
  size_t reach() const { return is_long_ ? kWidth : kHalf; }

  // If all the entries fit, these store their numbers side by side, and step over them.
  template <class Test, size_t kCount>
  bool take(std::array<const char*, kCount>& entries, int64_t* to) const {
    // No branch for the size: one out of range meets a pattern that has another length in it.
    if (!all_fit<Test>(entries, [](const char* entry) { return length_of(entry) % kSizes; }))
      return false;
    using Varints = std::conditional_t<kCount == 1, uint64_t, Words>;
    static_assert(sizeof(Varints) == kCount * sizeof *to);
    Varints words;
    std::apply([&](auto... at) { words = Varints{load<uint64_t>(at + header_size_)...}; }, entries);
    trim_to_varints(words);
    join_varints(words);
    std::memcpy(to, &words, sizeof words);
    for (const char*& entry : entries) entry += length_of(entry) + 2;
    return true;
  }

  template <class Test, size_t kCount>
  bool take(std::array<const char*, kCount>& entries, float* to) const {
    if (!all_fit<Test>(entries, [](const char* /*entry*/) { return 0; })) return false;
    for (const size_t header_size = header_size_; const char*& entry : entries) {
      *to++ = load<float>(entry + header_size);
      entry += header_size + sizeof(float);
    }
    return true;
  }

 private:
  static constexpr size_t kSizes = 8;

  // All that is fixed in one half of an entry: the header, and the bits that continue a varint.
  struct alignas(64) Pattern {
    Words mask;
    Words bits;
  };

  static size_t length_of(const char* entry) { return static_cast<uint8_t>(entry[1]); }

  template <class Test, size_t kCount, class Choose>
  bool all_fit(const std::array<const char*, kCount>& entries, Choose choose_pattern) const {
    Words differences = {};
    const auto compare = [&](size_t half) {
      for (const char* entry : entries) {
        const Pattern& pattern = halves_[half][choose_pattern(entry)];
        Words words;
        std::memcpy(&words, entry + half * kHalf, kHalf);
        differences |= (words & pattern.mask) ^ pattern.bits;
      }
    };
    compare(0);
    if (is_long_) compare(1);
    return Test::is_zero(differences);
  }

  // A varint's patterns go by the entry's length, modulo `kSizes`. A float's are all alike.
  std::array<std::array<Pattern, kSizes>, 2> halves_;
  size_t header_size_;
  bool is_long_;  // whether an entry may reach into the second half
};

}  // namespace feedline
