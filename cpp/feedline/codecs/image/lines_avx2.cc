// A last vector that would overrun is moved back to overlap the one before it, so there are no
// tails, and nothing outside the lines is read or written.
#include <algorithm>

#include "feedline/base/cpu.h"
#include "feedline/codecs/image/lines.h"
#include "feedline/memory/bytes.h"

#ifdef FEEDLINE_X86
#include <immintrin.h>

namespace feedline {
namespace {

constexpr int kSide = 16;

// 32 lines of 16 samples, as two squares side by side in the halves of 16 vectors. Interleaving
// each vector with the one 8 further on, four times over, transposes a square.
[[gnu::always_inline]] FEEDLINE_AVX2 inline void transpose_block(Lines<uint8_t> from,
                                                                 Lines<uint8_t> to) {
  __m256i lines[kSide];
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    lines[i] = _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(from[i + kSide]),
                                   reinterpret_cast<const __m128i*>(from[i]));
  }
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
    __m256i mixed[kSide];
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = _mm256_unpacklo_epi8(lines[i], lines[i + kSide / 2]);
      mixed[2 * i + 1] = _mm256_unpackhi_epi8(lines[i], lines[i + kSide / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) lines[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) _mm256_storeu_si256(reinterpret_cast<__m256i*>(to[i]), lines[i]);
}

// One vector of output from `count` lines. Samples of two lines are interleaved and widened, so
// that one multiply-add applies a pair of weights.
[[gnu::always_inline]] FEEDLINE_AVX2 inline __m256i blend_vector(Lines<uint8_t> from, int64_t count,
                                                                 const FixedTaps::Pair* weights) {
  const __m256i zero = _mm256_setzero_si256();
  __m256i high[4] = {zero, zero, zero, zero};
  __m256i low[4] = {zero, zero, zero, zero};
  for (int64_t tap = 0; tap < count; tap += 2, ++weights) {
    const uint8_t* second = from[std::min(tap + 1, count - 1)];
    const __m256i a = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from[tap]));
    const __m256i b = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(second));
    const __m256i front = _mm256_unpacklo_epi8(a, b);
    const __m256i back = _mm256_unpackhi_epi8(a, b);
    const __m256i pairs[4] = {_mm256_unpacklo_epi8(front, zero), _mm256_unpackhi_epi8(front, zero),
                              _mm256_unpacklo_epi8(back, zero), _mm256_unpackhi_epi8(back, zero)};
    const __m256i high_weights = _mm256_set1_epi32(load<int32_t>(weights->high.data()));
    const __m256i low_weights = _mm256_set1_epi32(load<int32_t>(weights->low.data()));
    for (int i = 0; i < 4; ++i) {
      high[i] = _mm256_add_epi32(high[i], _mm256_madd_epi16(pairs[i], high_weights));
      low[i] = _mm256_add_epi32(low[i], _mm256_madd_epi16(pairs[i], low_weights));
    }
  }
  // Halves of a level are kept until the samples are packed, where rounding takes fewer steps.
  __m256i sums[4];
  for (int i = 0; i < 4; ++i) {
    const __m256i sum = _mm256_add_epi32(_mm256_slli_epi32(high[i], 8), low[i]);
    sums[i] = _mm256_srai_epi32(sum, FixedTaps::kFractionBits - 1);
  }
  return _mm256_packus_epi16(_mm256_avg_epu16(_mm256_packus_epi32(sums[0], sums[1]), zero),
                             _mm256_avg_epu16(_mm256_packus_epi32(sums[2], sums[3]), zero));
}

// `kCount` is the number of taps, so that their loop unrolls; or 0 for any number.
template <int64_t kCount>
FEEDLINE_AVX2 void blend(const FixedTaps& fixed, Lines<uint8_t> from, Lines<uint8_t> to,
                         int64_t length) {
  const int64_t count = kCount != 0 ? kCount : fixed.taps.count;
  const FixedTaps::Pair* weights = fixed.weights.data();
  uint8_t* line = to.data;
  for (const int64_t first : fixed.taps.first) {
    for (int64_t next = 0; next < length; next += kVectorSamples) {
      const int64_t x = std::min(next, length - kVectorSamples);
      _mm256_storeu_si256(reinterpret_cast<__m256i*>(line + x),
                          blend_vector({from[first] + x, from.stride}, count, weights));
    }
    weights += (count + 1) / 2;
    line += to.stride;
  }
}

FEEDLINE_AVX2 void transpose(Lines<uint8_t> from, Lines<uint8_t> to, int64_t count,
                             int64_t length) {
  for (int64_t next_line = 0; next_line < count; next_line += kVectorSamples) {
    const int64_t line = std::min(next_line, count - kVectorSamples);
    for (int64_t next = 0; next < length; next += kSide) {
      const int64_t x = std::min(next, length - kSide);
      transpose_block({from[line] + x, from.stride}, {to[x] + line, to.stride});
    }
  }
}

}  // namespace

void transpose_lines_avx2(Lines<uint8_t> from, Lines<uint8_t> to, int64_t count, int64_t length) {
  transpose(from, to, count, length);
}

void blend_lines_avx2(const FixedTaps& taps, Lines<uint8_t> from, Lines<uint8_t> to,
                      int64_t length) {
  constexpr std::array kUnrolled = {blend<0>, blend<1>, blend<2>, blend<3>, blend<4>};
  const auto count = static_cast<size_t>(taps.taps.count);
  kUnrolled[count < kUnrolled.size() ? count : 0](taps, from, to, length);
}

}  // namespace feedline
#endif
