#include "feedline/codecs/image/warp.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "feedline/base/cpu.h"
#include "feedline/memory/bytes.h"

#ifdef FEEDLINE_X86
#include <immintrin.h>
#endif

namespace feedline {
namespace {

bool is_inside(Point p, Size size) {
  return p.x >= 0 && p.x < static_cast<double>(size.width) && p.y >= 0 &&
         p.y < static_cast<double>(size.height);
}

// The same map from a pixel's indices in place of its centre. Pillow steps along in 16.16 fixed
// point wherever the map turns or shears and its numbers fit, which decides the close calls.
Affine nearest_steps(Affine map, Size size) {
  const auto fits = [&](int64_t x, int64_t y) {
    const Point p = map({static_cast<double>(x), static_cast<double>(y)});
    return std::fabs(p.x) < 0x1p15 && std::fabs(p.y) < 0x1p15;
  };
  const bool fixed_point = (map.xy != 0 || map.yx != 0) && fits(0, 0) && fits(size.width, 0) &&
                           fits(0, size.height) && fits(size.width, size.height);
  map.x0 = map.x0 + map.xx * 0.5 + map.xy * 0.5;
  map.y0 = map.y0 + map.yx * 0.5 + map.yy * 0.5;
  if (!fixed_point) return map;
  for (double* term : {&map.xx, &map.xy, &map.x0, &map.yx, &map.yy, &map.y0}) {
    *term = std::floor(*term * 0x1p16 + 0.5) * 0x1p-16;
  }
  return map;
}

template <size_t kBytes>
void warp_nearest(const Pixels& from, const Affine steps, const char* fill, const Pixels& to) {
  const size_t bytes = kBytes != 0 ? kBytes : from.pixel_bytes();
  const Size size = from.size;
  const char* const source = from.data;
  const int64_t stride = from.stride;
  Point start = {steps.x0, steps.y0};
  for (int64_t y = 0; y < to.size.height; ++y, start = {start.x + steps.xy, start.y + steps.yy}) {
    char* const end = to.row(y) + to.size.width * bytes;
    Point p = start;
    for (char* pixel = to.row(y); pixel != end; pixel += bytes) {
      const char* nearest = fill;
      if (is_inside(p, size)) {
        nearest = source + static_cast<int64_t>(p.y) * stride + static_cast<int64_t>(p.x) * bytes;
      }
      std::memcpy(pixel, nearest, bytes);
      p = {p.x + steps.xx, p.y + steps.yx};
    }
  }
}

// The weights of four samples in a row, for a place `t` of the way from the second to the third.
// The cubic is the one that Pillow warps with, which is sharper than the one it resizes with.
constexpr std::array<double, 4> weights_at(double t, Interpolation interpolation) {
  if (interpolation == Interpolation::kBilinear) return {0, 1 - t, t, 0};
  return {t * (-1 + t * (2 - t)), 1 + t * t * (t - 2), t * (1 + t * (1 - t)), t * t * (t - 1)};
}

// Blends the 4 x 4 pixels around a place; those beyond an edge repeat the edge.
template <class T>
class ExactSampler {
 public:
  ExactSampler(const Pixels& from, Interpolation interpolation)
      : from_(from), interpolation_(interpolation) {}

  void operator()(Point p, char* pixel) const {
    const Point second = {std::floor(p.x - 0.5), std::floor(p.y - 0.5)};
    const std::array<double, 4> across = weights_at(p.x - 0.5 - second.x, interpolation_);
    const std::array<double, 4> down = weights_at(p.y - 0.5 - second.y, interpolation_);
    for (int64_t c = 0; c < from_.channels; ++c) {
      double sum = 0;
      for (int i = 0; i < 4; ++i) {
        const T* row =
            from_.row<T>(std::clamp<int64_t>(second.y - 1 + i, 0, from_.size.height - 1));
        for (int j = 0; j < 4; ++j) {
          const double weight = down[i] * across[j];
          if (weight == 0) continue;  // a NaN must not spread past the filter's reach
          const auto x = std::clamp<int64_t>(second.x - 1 + j, 0, from_.size.width - 1);
          sum += weight * row[x * from_.channels + c];
        }
      }
      if constexpr (std::is_integral_v<T>) {
        sum = std::clamp<double>(sum + 0.5, 0, std::numeric_limits<T>::max());
      }
      reinterpret_cast<T*>(pixel)[c] = static_cast<T>(sum);
    }
  }

 private:
  const Pixels& from_;
  Interpolation interpolation_;
};

// For 8-bit samples, places are rounded to a 2048th of a pixel and their weights looked up.
constexpr int kPhaseBits = 11;
constexpr int kWeightBits = 14;
using FixedWeights = std::array<int16_t, 4>;
using PhaseTable = std::array<FixedWeights, 1 << kPhaseBits>;

constexpr PhaseTable phase_table(Interpolation interpolation) {
  PhaseTable table = {};
  for (size_t phase = 0; phase < table.size(); ++phase) {
    const auto exact = weights_at(static_cast<double>(phase) / table.size(), interpolation);
    FixedWeights& fixed = table[phase];
    for (int i = 0; i < 4; ++i) fixed[i] = static_cast<int16_t>(exact[i] * (1 << kWeightBits));
    // They must sum to one exactly, or a flat area would change its level.
    fixed[1] = static_cast<int16_t>((1 << kWeightBits) - fixed[0] - fixed[2] - fixed[3]);
  }
  return table;
}

constexpr PhaseTable kBilinearPhases = phase_table(Interpolation::kBilinear);
constexpr PhaseTable kBicubicPhases = phase_table(Interpolation::kBicubic);

// `ExactSampler` for uint8. A row's left and right pairs are summed apart, as the vector code does.
class LevelSampler {
 public:
  LevelSampler(const Pixels& from, Interpolation interpolation)
      : phases_(interpolation == Interpolation::kBilinear ? kBilinearPhases : kBicubicPhases),
        data_(from.row<uint8_t>(0)),
        stride_(from.stride),
        size_(from.size),
        channels_(from.channels) {}

  void operator()(Point p, char* pixel) const {
    blend(reach(static_cast<int64_t>(in_phases(p.x))), reach(static_cast<int64_t>(in_phases(p.y))),
          pixel);
  }

 protected:
  // Pillow cuts the fraction off. This much is added first, for what the float sums lose.
  static constexpr float kSlack = 0x1p-10F;
  static constexpr float kUnit = 1.0F / (1 << (2 * kWeightBits));

  // The four samples along one axis that a place depends on.
  struct Reach {
    int64_t first;
    const FixedWeights& weights;
  };

  static double in_phases(double place) { return (place + 0.5) * (1 << kPhaseBits) + 0.5; }

  Reach reach(int64_t fixed) const {
    return {(fixed >> kPhaseBits) - 2, phases_[fixed & ((1 << kPhaseBits) - 1)]};
  }

  [[gnu::noinline]] void blend(Reach across, Reach down, char* pixel) const {
    std::array<int64_t, 4> columns = {};
    std::array<const uint8_t*, 4> rows = {};
    for (int i = 0; i < 4; ++i) {
      columns[i] = std::clamp<int64_t>(across.first + i, 0, size_.width - 1) * channels_;
      rows[i] = data_ + std::clamp<int64_t>(down.first + i, 0, size_.height - 1) * stride_;
    }
    for (int64_t c = 0; c < channels_; ++c) {
      float left = 0;
      float right = 0;
      for (int i = 0; i < 4; ++i) {
        const auto term = [&](int j) { return rows[i][columns[j] + c] * across.weights[j]; };
        left += static_cast<float>(term(0) + term(1)) * down.weights[i];
        right += static_cast<float>(term(2) + term(3)) * down.weights[i];
      }
      const auto level = static_cast<int32_t>((left + right) * kUnit + kSlack);
      pixel[c] = static_cast<char>(std::clamp(level, 0, 255));
    }
  }

  const PhaseTable& phases_;
  const uint8_t* data_;
  int64_t stride_;
  Size size_;
  int64_t channels_;
};

template <class Sampler>
void warp_with(const Sampler sample, Size source, const Affine to_source, const Array& fill,
               const Pixels& to) {
  const int64_t bytes = to.pixel_bytes();
  const Size size = to.size;
  for (int64_t y = 0; y < size.height; ++y) {
    char* pixel = to.row(y);
    Point center = {0.5, static_cast<double>(y) + 0.5};
    for (int64_t x = 0; x < size.width; ++x, ++center.x, pixel += bytes) {
      if (const Point p = to_source(center); is_inside(p, source)) {
        sample(p, pixel);
      } else {
        std::memcpy(pixel, fill.data(), bytes);
      }
    }
  }
}

#ifdef FEEDLINE_X86
// Takes the four pixels of a row in one load. Near the edges it leaves the work to its base.
template <int kChannels>
class VectorSampler : LevelSampler {
 public:
  using LevelSampler::LevelSampler;

  FEEDLINE_AVX2 void warp_row(const Affine& to_source, int64_t y, int64_t width, const char* fill,
                              char* pixel) const {
    for (int64_t begin = 0; begin < width; begin += kRun) {
      const int64_t count = std::min(kRun, width - begin);
      Places places;
      find(places, to_source, {begin + 0.5, y + 0.5}, count);
      for (int64_t i = 0; i < count; ++i, pixel += kChannels) {
        if (places.y[i] < 0) {
          std::memcpy(pixel, fill, kChannels);
        } else {
          sample(reach(places.x[i]), reach(places.y[i]), pixel);
        }
      }
    }
  }

 private:
  static constexpr int64_t kRun = 256;

  // Of a run of pixels, in phases. One that lies outside has a negative `y`.
  struct Places {
    alignas(16) std::array<int32_t, kRun> x;
    alignas(16) std::array<int32_t, kRun> y;
  };

  // `Affine::operator()`, `is_inside` and `in_phases`, for four pixels at once.
  FEEDLINE_AVX2 void find(Places& places, const Affine map, Point first, int64_t count) const {
    __m256d center = first.x + _mm256_setr_pd(0, 1, 2, 3);
    for (int64_t i = 0; i < count; i += 4, center += 4) {
      const __m256d x = map.xx * center + map.xy * first.y + map.x0;
      const __m256d y = map.yx * center + map.yy * first.y + map.y0;
      const auto inside = (x >= 0) & (x < static_cast<double>(size_.width)) & (y >= 0) &
                          (y < static_cast<double>(size_.height));
      const __m256d y_or_less =
          _mm256_blendv_pd(_mm256_set1_pd(-1), y, reinterpret_cast<__m256d>(inside));
      store_in_phases(x, &places.x[i]);
      store_in_phases(y_or_less, &places.y[i]);
    }
  }

  FEEDLINE_AVX2 static void store_in_phases(__m256d places, int32_t* to) {
    _mm_store_si128(reinterpret_cast<__m128i*>(to),
                    _mm256_cvttpd_epi32((places + 0.5) * (1 << kPhaseBits) + 0.5));
  }

  FEEDLINE_AVX2 void sample(Reach across, Reach down, char* pixel) const {
    if (across.first < 0 || (size_.width - across.first) * kChannels < 16 || down.first < 0 ||
        down.first + 4 > size_.height) {
      return blend(across, down, pixel);
    }
    const __m256i pairs = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(kPairs.data()));
    const __m256i weights = _mm256_setr_m128i(_mm_set1_epi32(load<int32_t>(&across.weights[0])),
                                              _mm_set1_epi32(load<int32_t>(&across.weights[2])));
    const __m256 row_weights =
        _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_set1_epi64x(load<int64_t>(&down.weights[0]))));
    const uint8_t* row = data_ + down.first * stride_ + across.first * kChannels;
    const auto term = [&](int i) FEEDLINE_AVX2 {
      const __m256i samples = _mm256_broadcastsi128_si256(
          _mm_loadu_si128(reinterpret_cast<const __m128i*>(row + i * stride_)));
      const __m256i terms = _mm256_madd_epi16(_mm256_shuffle_epi8(samples, pairs), weights);
      return _mm256_cvtepi32_ps(terms) * _mm256_permutevar_ps(row_weights, _mm256_set1_epi32(i));
    };
    const bool is_on_a_row = &down.weights == phases_.data();  // as in any move or shear across
    const __m256 sums = is_on_a_row ? term(1) : term(0) + term(1) + term(2) + term(3);
    const __m128 sum = _mm256_castps256_ps128(sums) + _mm256_extractf128_ps(sums, 1);
    const __m128i levels = _mm_cvttps_epi32(sum * kUnit + kSlack);
    const __m128i words = _mm_packs_epi32(levels, levels);
    const int32_t packed = _mm_cvtsi128_si32(_mm_packus_epi16(words, words));
    std::memcpy(pixel, &packed, kChannels);
  }

  // Widens each channel's samples of the left two pixels into one half of a vector, and those of
  // the right two into the other.
  static constexpr std::array<int8_t, 32> kPairs = [] {
    std::array<int8_t, 32> picks = {};
    picks.fill(-1);
    for (int x = 0; x < 4; ++x) {
      for (int c = 0; c < kChannels; ++c) {
        picks[x / 2 * 16 + c * 4 + x % 2 * 2] = static_cast<int8_t>(x * kChannels + c);
      }
    }
    return picks;
  }();
};

template <int kChannels>
[[gnu::flatten]] FEEDLINE_AVX2 void warp_levels_avx2(const Pixels& from, const Affine& to_source,
                                                     Interpolation interpolation, const Array& fill,
                                                     const Pixels& to) {
  const VectorSampler<kChannels> sampler(from, interpolation);
  for (int64_t y = 0; y < to.size.height; ++y)
    sampler.warp_row(to_source, y, to.size.width, fill.data(), to.row(y));
}
#endif

void warp_levels(const Pixels& from, const Affine& to_source, Interpolation interpolation,
                 const Array& fill, const Pixels& to) {
#ifdef FEEDLINE_X86
  const bool has_short_places =
      std::max(from.size.height, from.size.width) < 1 << (30 - kPhaseBits);
  if (from.channels <= 4 && has_short_places && cpu_level() >= CpuLevel::kVector) {
    constexpr std::array kByChannels = {warp_levels_avx2<1>, warp_levels_avx2<2>,
                                        warp_levels_avx2<3>, warp_levels_avx2<4>};
    return kByChannels[from.channels - 1](from, to_source, interpolation, fill, to);
  }
#endif
  warp_with(LevelSampler(from, interpolation), from.size, to_source, fill, to);
}

}  // namespace

void warp(const Pixels& from, const Affine& to_source, Interpolation interpolation,
          const Array& fill, const Pixels& to) {
  if (interpolation == Interpolation::kNearest) {
    with_pixel_bytes(from, [&]<size_t kBytes>() {
      warp_nearest<kBytes>(from, nearest_steps(to_source, to.size), fill.data(), to);
    });
  } else if (from.dtype == DType::kUint8) {
    warp_levels(from, to_source, interpolation, fill, to);
  } else if (from.dtype == DType::kUint16) {
    warp_with(ExactSampler<uint16_t>(from, interpolation), from.size, to_source, fill, to);
  } else if (from.dtype == DType::kFloat32) {
    warp_with(ExactSampler<float>(from, interpolation), from.size, to_source, fill, to);
  } else {
    refuse_to_interpolate(from.dtype);
  }
}

}  // namespace feedline
