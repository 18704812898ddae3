#include "feedline/codecs/image/enhance.h"

#include <algorithm>
#include <array>
#include <type_traits>

#include "feedline/codecs/image/channels.h"
#include "feedline/codecs/image/vectorized.h"

namespace feedline {
namespace {

uint8_t enhanced(int base, int level, float factor) {
  const float blended = static_cast<float>(base) + factor * static_cast<float>(level - base);
  return static_cast<uint8_t>(std::clamp(static_cast<int32_t>(blended), 0, 255));
}

// Keeps the result of `enhanced` within an int. Beyond this, every level saturates anyway.
float bounded(float factor) { return std::clamp(factor, -256.0F, 256.0F); }

template <int kChannels>
int gray_level(const uint8_t* pixel) {
  if constexpr (kChannels >= 3) return static_cast<int>(luma(pixel[0], pixel[1], pixel[2]));
  return pixel[0];
}

// Against the mean of the 3 x 3 pixels around, in which the middle one counts five times.
template <class T>
void sharpen_row(const T* __restrict row, int64_t stride, int64_t channels, int64_t count,
                 float factor, T* __restrict result) {
  using Sum = std::conditional_t<std::is_integral_v<T>, uint16_t, float>;
  for (int64_t i = 0; i < count; ++i) {
    const auto three = [=](const T* line) {
      return line[i - channels] + line[i] + line[i + channels];
    };
    const Sum sum = three(row - stride) + three(row) + three(row + stride) + 4 * row[i];
    if constexpr (std::is_integral_v<T>) {
      result[i] = enhanced(static_cast<uint16_t>(sum + 6) / 13, row[i], factor);
    } else {
      result[i] = std::clamp(sum / 13 + factor * (row[i] - sum / 13), 0.0F, 1.0F);
    }
  }
}

template <class T>
void sharpen(const Pixels& from, float factor, const Pixels& to) {
  const int64_t channels = from.channels;
  const int64_t stride = from.size.width * channels;
  copy_pixels(from, to);
  for (int64_t y = 1; y < from.size.height - 1 && from.size.width > 2; ++y) {
    const T* const row = from.row<T>(y);
    T* const result = to.row<T>(y);
    vectorized([=] {
      sharpen_row(row + channels, stride, channels, stride - 2 * channels, factor,
                  result + channels);
    });
    if (color_channels(channels) == channels) continue;
    for (int64_t alpha = channels - 1; alpha < stride; alpha += channels)
      result[alpha] = row[alpha];
  }
}

}  // namespace

LevelTable enhancing_table(int base, float factor) {
  return tabulate([=](int level) { return enhanced(base, level, bounded(factor)); });
}

void enhance_contrast(const Pixels& from, float factor, const Pixels& to) {
  const int64_t count = from.size.height * from.size.width;
  int64_t total = 0;
  with_channels(from.channels, [&]<int kChannels>() {
    total = vectorized([count, pixels = from.row<uint8_t>(0)] {
      int64_t sum = 0;
      for (int64_t i = 0; i < count; ++i) sum += gray_level<kChannels>(pixels + i * kChannels);
      return sum;
    });
  });
  look_up_levels(from, enhancing_table(static_cast<int>((total + count / 2) / count), factor), to);
}

void enhance_saturation(const Pixels& from, float factor, const Pixels& to) {
  const int64_t count = from.size.height * from.size.width;
  with_channels(from.channels, [&]<int kChannels>() {
    vectorized([count, factor = bounded(factor), source = from.row<uint8_t>(0),
                result = to.row<uint8_t>(0)] {
      for (int64_t i = 0; i < count * kChannels; i += kChannels) {
        std::array<uint8_t, kChannels> pixel = {};
        for (int c = 0; c < kChannels; ++c) pixel[c] = source[i + c];
        const int gray = gray_level<kChannels>(pixel.data());
        for (int c = 0; c < kChannels; ++c) {
          result[i + c] =
              c < color_channels(kChannels) ? enhanced(gray, pixel[c], factor) : pixel[c];
        }
      }
    });
  });
}

void enhance_sharpness(const Pixels& from, float factor, const Pixels& to) {
  if (from.dtype == DType::kUint8) return sharpen<uint8_t>(from, bounded(factor), to);
  sharpen<float>(from, factor, to);
}

}  // namespace feedline
