// The two floats of 16 bits, which C++20 lacks.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace feedline {

// IEEE binary16.
struct Half {
  uint16_t bits;

  // Rounds to nearest, ties to even. A float widens to double exactly, so it is rounded once too.
  static Half from(double value) {
    const auto sign = static_cast<uint16_t>(std::signbit(value) ? 0x8000 : 0);
    const double size = std::fabs(value);
    if (std::isnan(value)) return {static_cast<uint16_t>(sign | 0x7e00)};
    if (size >= 65520.0) return {static_cast<uint16_t>(sign | 0x7c00)};
    if (size < 0x1p-14) return {static_cast<uint16_t>(sign | std::lrint(size * 0x1p24))};
    constexpr int kDropped = 52 - 10;
    uint64_t wide = std::bit_cast<uint64_t>(size) - (uint64_t{1023 - 15} << 52);
    wide += (uint64_t{1} << (kDropped - 1)) - 1 + ((wide >> kDropped) & 1);
    return {static_cast<uint16_t>(sign | (wide >> kDropped))};
  }

  float to_float() const {
    const uint32_t rest = static_cast<uint32_t>(bits & 0x7fff) << 13;
    const float size = (bits & 0x7c00) == 0x7c00 ? std::bit_cast<float>(rest | 0x7f800000)
                                                 : std::bit_cast<float>(rest) * 0x1p112F;
    return (bits & 0x8000) != 0 ? -size : size;
  }
};

// The upper half of a float32.
struct BFloat16 {
  uint16_t bits;

  // Rounds to nearest, ties to even. As in `ml_dtypes`, a double is rounded to a float first.
  static BFloat16 from(float value) {
    const auto wide = std::bit_cast<uint32_t>(value);
    if (std::isnan(value)) return {static_cast<uint16_t>((wide >> 16 & 0x8000) | 0x7fc0)};
    return {static_cast<uint16_t>((wide + 0x7fff + (wide >> 16 & 1)) >> 16)};
  }

  // NOLINTNEXTLINE(google-explicit-constructor): it is exact, as from a float to a double.
  operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace feedline
