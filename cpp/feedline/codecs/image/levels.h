// Look-up tables for 8-bit samples, and those that Pillow derives from an image's histogram.
#pragma once

#include <array>
#include <cstdint>

#include "feedline/codecs/image/pixels.h"

namespace feedline {

// What each level becomes.
using LevelTable = std::array<uint8_t, 256>;

template <class Function>
constexpr LevelTable tabulate(Function function) {
  LevelTable table = {};
  for (int level = 0; level < 256; ++level) table[level] = static_cast<uint8_t>(function(level));
  return table;
}

// In all of these, both images are contiguous uint8 of 1 to 4 channels, and alpha is left as it is.

void look_up_levels(const Pixels& from, const LevelTable& table, const Pixels& to);

// Stretches each channel over the whole range, as `ImageOps.autocontrast`.
void stretch_levels(const Pixels& from, const Pixels& to);

// Flattens each channel's histogram, as `ImageOps.equalize`.
void equalize_levels(const Pixels& from, const Pixels& to);

}  // namespace feedline
