#include "feedline/codecs/image/lines.h"

#include <algorithm>
#include <limits>
#include <type_traits>

#include "feedline/base/cpu.h"

namespace feedline {
namespace {

// Sums are built up this many at a time, a tap after another, in loops that compilers vectorise.
constexpr int64_t kChunk = 96;

template <class Sum, class T, class Weight, class Finish>
void blend_portable(const Taps& taps, Lines<T> from, Lines<T> to, int64_t length, Weight weight_of,
                    Finish finish) {
  for (int64_t line = 0; line < taps.length(); ++line) {
    for (int64_t begin = 0; begin < length; begin += kChunk) {
      const int64_t count = std::min(kChunk, length - begin);
      std::array<Sum, kChunk> sums = {};
      for (int64_t tap = 0; tap < taps.count; ++tap) {
        const Sum weight = weight_of(line, tap);
        if (weight == 0) continue;  // a NaN must not spread past the filter's reach
        const T* samples = from[taps.first[line] + tap] + begin;
        for (int64_t i = 0; i < count; ++i) sums[i] += samples[i] * weight;
      }
      std::transform(sums.data(), sums.data() + count, to[line] + begin, finish);
    }
  }
}

}  // namespace

FixedTaps::FixedTaps(const Taps& taps)
    : taps(taps), pairs((taps.count + 1) / 2), weights(taps.length() * pairs) {
  for (int64_t line = 0; line < taps.length(); ++line) {
    for (int64_t tap = 0; tap < taps.count; ++tap) {
      const double scaled = taps.weights[line * taps.count + tap] * (1 << kFractionBits);
      const auto fixed = static_cast<int32_t>(scaled + (scaled < 0 ? -0.5 : 0.5));
      Pair& pair = weights[line * pairs + tap / 2];
      pair.high[tap % 2] = static_cast<int16_t>(fixed >> 8);
      pair.low[tap % 2] = static_cast<int16_t>(fixed & 255);
    }
  }
}

template <class T>
void transpose_lines(Lines<T> from, Lines<T> to, int64_t count, int64_t length) {
#ifdef FEEDLINE_X86
  if constexpr (std::is_same_v<T, uint8_t>) {
    if (std::min(count, length) >= kVectorSamples && cpu_level() >= CpuLevel::kVector) {
      return transpose_lines_avx2(from, to, count, length);
    }
  }
#endif
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t j = 0; j < length; ++j) to[j][i] = from[i][j];
  }
}

void blend_lines(const FixedTaps& taps, Lines<uint8_t> from, Lines<uint8_t> to, int64_t length) {
#ifdef FEEDLINE_X86
  if (length >= kVectorSamples && cpu_level() >= CpuLevel::kVector) {
    return blend_lines_avx2(taps, from, to, length);
  }
#endif
  const auto weight_of = [&](int64_t line, int64_t tap) {
    const FixedTaps::Pair& pair = taps.weights[line * taps.pairs + tap / 2];
    return pair.high[tap % 2] * 256 + pair.low[tap % 2];
  };
  blend_portable<int32_t>(taps.taps, from, to, length, weight_of, [](int32_t sum) {
    return std::clamp((sum + FixedTaps::kHalf) >> FixedTaps::kFractionBits, 0, 255);
  });
}

template <class T>
void blend_lines(const Taps& taps, Lines<T> from, Lines<T> to, int64_t length) {
  const auto weight_of = [&](int64_t line, int64_t tap) {
    return taps.weights[line * taps.count + tap];
  };
  blend_portable<double>(taps, from, to, length, weight_of, [](double sum) {
    if constexpr (std::is_integral_v<T>) {
      sum = std::clamp<double>(sum + 0.5, 0, std::numeric_limits<T>::max());
    }
    return static_cast<T>(sum);
  });
}

template void transpose_lines(Lines<uint8_t>, Lines<uint8_t>, int64_t, int64_t);
template void transpose_lines(Lines<uint16_t>, Lines<uint16_t>, int64_t, int64_t);
template void transpose_lines(Lines<float>, Lines<float>, int64_t, int64_t);
template void blend_lines(const Taps&, Lines<uint16_t>, Lines<uint16_t>, int64_t);
template void blend_lines(const Taps&, Lines<float>, Lines<float>, int64_t);

}  // namespace feedline
