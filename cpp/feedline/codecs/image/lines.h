// The two kernels that resizing is made of. Both work on lines of samples a fixed stride apart.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "feedline/codecs/image/taps.h"

namespace feedline {

template <class T>
struct Lines {
  T* operator[](int64_t line) const { return data + line * stride; }

  T* data;
  int64_t stride;  // in samples
};

// The vector kernels work on this many 8-bit samples at once.
inline constexpr int64_t kVectorSamples = 32;

// Taps for 8-bit samples, in Pillow's fixed point.
struct FixedTaps {
  static constexpr int kFractionBits = 22;
  static constexpr int32_t kHalf = 1 << (kFractionBits - 1);

  // Two neighbouring weights, each as high * 256 + low, since vectors multiply 16 bits fastest.
  struct Pair {
    std::array<int16_t, 2> high;
    std::array<int16_t, 2> low;
  };

  explicit FixedTaps(const Taps& taps);

  const Taps& taps;
  int64_t pairs;  // for each output
  std::vector<Pair> weights;
};

// to[j][i] = from[i][j], for `count` lines of `length` samples. For uint8, uint16 and float.
template <class T>
void transpose_lines(Lines<T> from, Lines<T> to, int64_t count, int64_t length);

// Makes each line of `to` a weighted sum of lines of `from`. The template is for uint16 and float.
void blend_lines(const FixedTaps& taps, Lines<uint8_t> from, Lines<uint8_t> to, int64_t length);
template <class T>
void blend_lines(const Taps& taps, Lines<T> from, Lines<T> to, int64_t length);

// The same, where no count or length is less than `kVectorSamples`.
void transpose_lines_avx2(Lines<uint8_t> from, Lines<uint8_t> to, int64_t count, int64_t length);
void blend_lines_avx2(const FixedTaps& taps, Lines<uint8_t> from, Lines<uint8_t> to,
                      int64_t length);

}  // namespace feedline
