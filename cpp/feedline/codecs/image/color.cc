// Plain loops over planes of floats, without branches, which the compiler turns into vector code.
#include "feedline/codecs/image/color.h"

#include <array>
#include <bit>
#include <numeric>
#include <type_traits>

#include "feedline/base/cpu.h"
#include "feedline/codecs/image/scratch.h"

namespace feedline {
namespace {

// Unlike the standard ones, these take values, and each is a single instruction.
float min(float a, float b) { return a < b ? a : b; }
float max(float a, float b) { return a > b ? a : b; }
// A NaN gives 0.
float clamp(float x, float high) { return min(max(x, 0), high); }
float truncate(float x) { return static_cast<float>(static_cast<int32_t>(x)); }
// By masks: a chain of conditional operators would be compiled to branches.
float choose(bool condition, float yes, float no) {
  const uint32_t mask = -static_cast<uint32_t>(condition);
  return std::bit_cast<float>((std::bit_cast<uint32_t>(yes) & mask) |
                              (std::bit_cast<uint32_t>(no) & ~mask));
}
// For x from -1 to 2.
float fraction(float x) { return x + choose(x < 0, 1, 0) - choose(x >= 1, 1, 0); }

// Through hue, saturation and value, for samples from 0 to 1.
std::array<float, 3> shift_hue(float red, float green, float blue, float shift) {
  const float value = max(red, max(green, blue));
  const float range = value - min(red, min(green, blue));
  const float saturation = range / choose(range == 0, 1, value);
  const float divisor = choose(range == 0, 1, range);
  const float r = (value - red) / divisor;
  const float g = (value - green) / divisor;
  const float b = (value - blue) / divisor;
  const float sixths = choose(value == red, b - g, choose(value == green, 2 + r - b, 4 + g - r));
  const float shifted = clamp(fraction(fraction(sixths / 6 + 1) + shift) * 6, 6);

  const float part = shifted - truncate(shifted);
  const float sector = choose(shifted == 6, 0, truncate(shifted));
  // Each channel rises for a sector, stays high for two, falls for one and stays low for two.
  const auto channel = [&](float rises_in) {
    const float since = sector - rises_in + choose(sector < rises_in, 6, 0);
    const float drop =
        choose(since == 0, 1 - part, choose(since == 3, part, choose(since > 3, 1, 0)));
    return clamp(value * (1 - saturation * drop), 1);
  };
  return {channel(4), channel(0), channel(2)};
}

// An image as floats. If `T` is uint8, each step truncates them to whole levels.
template <class T, int kChannels>
class Painter {
 public:
  explicit Painter(const Pixels& image)
      : count_(image.size.height * image.size.width),
        memory_(scratch_array(DType::kFloat32, {kColors, count_})) {
    const T* const samples = image.row<T>(0);
    update([samples](int64_t i, Color& color) {
      for (int c = 0; c < kColors; ++c) color[c] = samples[i * kChannels + c];
    });
  }

  void apply(const ColorChange& change) {
    if (change.kind == ColorChange::kBrightness) {
      blend(change.amount, [](const Color&) { return 0.0F; });
    } else if (change.kind == ColorChange::kContrast) {
      blend(change.amount, [mean = mean_gray()](const Color&) { return mean; });
    } else if constexpr (kColors == 3) {
      if (change.kind == ColorChange::kHue) return turn_hue(static_cast<float>(change.amount));
      blend(change.amount, [](const Color& color) { return gray(color); });
    }
  }

  void write(const Pixels& image) const {
    T* __restrict const samples = image.row<T>(0);
    const Planes from = planes();
    for (int64_t i = 0; i < from.count; ++i) {
      for (int c = 0; c < kColors; ++c) samples[i * kChannels + c] = static_cast<T>(from[i][c]);
    }
  }

 private:
  static constexpr int kColors = kChannels >= 3 ? 3 : 1;
  static constexpr bool kLevels = std::is_integral_v<T>;
  static constexpr float kWhite = kLevels ? 255 : 1;
  using Color = std::array<float, kColors>;

  struct Planes {
    Color operator[](int64_t i) const {
      Color color;
      for (int c = 0; c < kColors; ++c) color[c] = data[c * count + i];
      return color;
    }

    float* data;
    int64_t count;
  };

  Planes planes() const { return {memory_.data<float>(), count_}; }

  static float as_sample(float x) { return kLevels ? truncate(x) : x; }

  static float gray(const Color& color) {
    if constexpr (kColors == 3) {
      return as_sample(0.2989F * color[0] + 0.587F * color[1] + 0.114F * color[2]);
    }
    return color[0];
  }

  template <class Change>
  void update(Change change) {
    const Planes all = planes();
    for (int64_t i = 0; i < all.count; ++i) {
      Color color = all[i];
      change(i, color);
      for (int c = 0; c < kColors; ++c) all.data[c * all.count + i] = color[c];
    }
  }

  template <class Other>
  void blend(double ratio, Other other) {
    const auto own_share = static_cast<float>(ratio);
    const float other_share = 1 - own_share;
    update([=](int64_t, Color& color) {
      const float added = other_share * other(color);
      for (float& sample : color) sample = as_sample(clamp(own_share * sample + added, kWhite));
    });
  }

  void turn_hue(float shift) {
    update([shift](int64_t, Color& color) {
      const Color turned =
          shift_hue(color[0] / kWhite, color[1] / kWhite, color[2] / kWhite, shift);
      for (int c = 0; c < kColors; ++c) color[c] = as_sample(turned[c] * (kLevels ? 255.999F : 1));
    });
  }

  // Several sums side by side, so that vectors of any width add in the same order.
  float mean_gray() const {
    constexpr int64_t kSums = 32;
    const Planes all = planes();
    std::array<double, kSums> sums = {};
    for (int64_t begin = 0; begin < all.count; begin += kSums) {
      const int64_t count = std::min(kSums, all.count - begin);
      for (int64_t i = 0; i < count; ++i) sums[i] += gray(all[begin + i]);
    }
    return static_cast<float>(std::accumulate(sums.begin(), sums.end(), 0.0) / all.count);
  }

  int64_t count_;
  Array memory_;
};

using Changes = std::span<const ColorChange>;

template <class T, int kChannels>
[[gnu::flatten]] void paint(const Pixels& from, Changes changes, const Pixels& to) {
  Painter<T, kChannels> painter(from);
  for (const ColorChange& change : changes) painter.apply(change);
  if (kChannels % 2 == 0) copy_pixels(from, to);  // for the alpha
  painter.write(to);
}

#ifdef FEEDLINE_X86
template <class T>
[[gnu::flatten]] FEEDLINE_AVX2 void paint_rgb_avx2(const Pixels& from, Changes changes,
                                                   const Pixels& to) {
  paint<T, 3>(from, changes, to);
}
#endif

template <class T>
void paint_any(const Pixels& from, Changes changes, const Pixels& to) {
#ifdef FEEDLINE_X86
  if (from.channels == 3 && cpu_level() >= CpuLevel::kVector) {
    return paint_rgb_avx2<T>(from, changes, to);
  }
#endif
  constexpr std::array kByChannels = {paint<T, 1>, paint<T, 2>, paint<T, 3>, paint<T, 4>};
  kByChannels[from.channels - 1](from, changes, to);
}

}  // namespace

void change_colors(const Pixels& from, Changes changes, const Pixels& to) {
  (from.dtype == DType::kUint8 ? paint_any<uint8_t> : paint_any<float>)(from, changes, to);
}

}  // namespace feedline
