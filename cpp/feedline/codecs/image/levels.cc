#include "feedline/codecs/image/levels.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "feedline/base/cpu.h"

#ifdef FEEDLINE_X86
#include <immintrin.h>
#endif

namespace feedline {
namespace {

using Histogram = std::array<int64_t, 256>;

constexpr LevelTable kSameLevels = tabulate([](int level) { return level; });

#ifdef FEEDLINE_X86
// A table fills four vectors, so two permutations and a blend look 64 samples up.
FEEDLINE_AVX512 void look_up_avx512(const uint8_t* from, std::span<const LevelTable> tables,
                                    uint8_t* to, size_t count) {
  const size_t step = 64 - 64 % tables.size();  // whole pixels
  uint64_t first_channel = 0;
  for (size_t i = 0; i < step; i += tables.size()) first_channel |= uint64_t{1} << i;
  for (size_t begin = 0; begin < count; begin += step) {
    const __mmask64 present = _bzhi_u64(~uint64_t{0}, std::min(step, count - begin));
    const __m512i levels = _mm512_maskz_loadu_epi8(present, from + begin);
    __m512i result = levels;
    for (size_t c = 0; c < tables.size(); ++c) {
      const uint8_t* const table = tables[c].data();
      const __m512i dark = _mm512_permutex2var_epi8(_mm512_loadu_si512(table), levels,
                                                    _mm512_loadu_si512(table + 64));
      const __m512i bright = _mm512_permutex2var_epi8(_mm512_loadu_si512(table + 128), levels,
                                                      _mm512_loadu_si512(table + 192));
      const __m512i found = _mm512_mask_blend_epi8(_mm512_movepi8_mask(levels), dark, bright);
      result = _mm512_mask_mov_epi8(result, first_channel << c, found);
    }
    _mm512_mask_storeu_epi8(to + begin, present, result);
  }
}
#endif

template <int kChannels>
void look_up_each(const uint8_t* from, const LevelTable* tables, uint8_t* to, size_t count) {
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i += kChannels) {
    for (int c = 0; c < kChannels; ++c) to[i + c] = tables[c][from[i + c]];
  }
}

// `tables` has one for each channel, or a single one for all samples.
void look_up(const Pixels& from, std::span<const LevelTable> tables, const Pixels& to) {
  const uint8_t* const source = from.row<uint8_t>(0);
  auto* const result = to.row<uint8_t>(0);
  const size_t count = from.shape().count();
#ifdef FEEDLINE_X86
  if (cpu_level() >= CpuLevel::kWide) return look_up_avx512(source, tables, result, count);
#endif
  with_channels(static_cast<int64_t>(tables.size()), [&]<int kChannels>() {
    look_up_each<kChannels>(source, tables.data(), result, count);
  });
}

// Looks each colour channel up in `table_for(its histogram)`.
void look_up_by_histogram(const Pixels& from, LevelTable (*table_for)(const Histogram&),
                          const Pixels& to) {
  std::array<Histogram, 3> histograms = {};
  with_channels(from.channels, [&]<int kChannels>() {
    const uint8_t* const end = from.row<uint8_t>(from.size.height);
    for (const uint8_t* pixel = from.row<uint8_t>(0); pixel != end; pixel += kChannels) {
      for (int c = 0; c < color_channels(kChannels); ++c) ++histograms[c][pixel[c]];
    }
  });
  std::array<LevelTable, 4> tables = {kSameLevels, kSameLevels, kSameLevels, kSameLevels};
  for (int c = 0; c < color_channels(from.channels); ++c) tables[c] = table_for(histograms[c]);
  look_up(from, std::span(tables).first(from.channels), to);
}

int brightest_level(const Histogram& counts) {
  int level = 255;
  while (counts[level] == 0) --level;
  return level;
}

LevelTable stretching_table(const Histogram& counts) {
  int darkest = 0;
  while (counts[darkest] == 0) ++darkest;
  const int range = brightest_level(counts) - darkest;
  if (range == 0) return kSameLevels;
  const double scale = 255.0 / range;
  return tabulate(
      [&](int level) { return std::clamp(level * scale - darkest * scale, 0.0, 255.0); });
}

LevelTable equalizing_table(const Histogram& counts) {
  Histogram darker = {};
  std::exclusive_scan(counts.begin(), counts.end(), darker.begin(), int64_t{0});
  const int64_t step = darker[brightest_level(counts)] / 255;
  if (step == 0) return kSameLevels;
  return tabulate(
      [&](int level) { return std::min<int64_t>((darker[level] + step / 2) / step, 255); });
}

}  // namespace

void look_up_levels(const Pixels& from, const LevelTable& table, const Pixels& to) {
  if (color_channels(from.channels) == from.channels) return look_up(from, {&table, 1}, to);
  std::array<LevelTable, 4> tables = {table, table, table, table};
  tables[from.channels - 1] = kSameLevels;
  look_up(from, std::span(tables).first(from.channels), to);
}

void stretch_levels(const Pixels& from, const Pixels& to) {
  look_up_by_histogram(from, stretching_table, to);
}

void equalize_levels(const Pixels& from, const Pixels& to) {
  look_up_by_histogram(from, equalizing_table, to);
}

}  // namespace feedline
