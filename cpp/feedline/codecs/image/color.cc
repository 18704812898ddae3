// Plain loops over planes of floats, without branches, which the compiler turns into vector code.
#include "feedline/codecs/image/color.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <type_traits>

#include "feedline/codecs/image/vectorized.h"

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

using Triple = std::array<float, 3>;

// Hue, in sixths of a turn from -1 to 5, saturation and value; of samples from 0 to 1.
Triple to_hsv(float red, float green, float blue) {
  const float value = max(red, max(green, blue));
  const float range = value - min(red, min(green, blue));
  const float saturation = range / choose(range == 0, 1, value);
  const float divisor = choose(range == 0, 1, range);
  const auto by_highest = [&](float if_red, float if_green, float if_blue) {
    return choose(value == red, if_red, choose(value == green, if_green, if_blue));
  };
  const float before = (value - by_highest(blue, red, green)) / divisor;
  const float after = (value - by_highest(green, blue, red)) / divisor;
  return {by_highest(0, 2, 4) + before - after, saturation, value};
}

// From 0 to 6.
float shift_hue(float sixths, float turns) {
  return clamp(fraction(fraction(sixths / 6 + 1) + turns) * 6, 6);
}

// `hue` is from 0 to 6.
Triple to_rgb(float hue, float saturation, float value) {
  const float part = hue - truncate(hue);
  const float sector = choose(hue == 6, 0, truncate(hue));
  const auto less = [&](float drop) { return clamp(value * (1 - saturation * drop), 1); };
  const float high = less(0);
  const float low = less(1);
  // In each sector one channel is high, one is low, and the third rises or falls.
  const auto in = [&](float one, float other) { return (sector == one) | (sector == other); };
  const float moving = less(choose(in(1, 3) | (sector == 5), part, 1 - part));
  return {choose(in(1, 4), moving, choose(in(0, 5), high, low)),
          choose(in(0, 3), moving, choose(in(1, 2), high, low)),
          choose(in(2, 5), moving, choose(in(3, 4), high, low))};
}

// Several sums side by side, so that vectors of any width add in the same order.
using GraySums = std::array<double, 32>;

// A run of pixels as planes of floats, short enough to stay in the nearest cache through all the
// changes. If `T` is uint8, each step truncates them to whole levels.
template <class T, int kChannels>
class Tile {
 public:
  static constexpr int64_t kPixels = 1024;

  Tile(const T* samples, int64_t count) : count_(count) {
    for (int64_t i = 0; i < count; ++i) {
      for (int c = 0; c < kColors; ++c) planes_[c][i] = samples[i * kChannels + c];
    }
  }

  // `mean` is the whole image's gray, which only a change of contrast uses.
  void apply(const ColorChange& change, float mean) {
    if (change.kind == ColorChange::kBrightness || change.kind == ColorChange::kContrast) {
      const float base = change.kind == ColorChange::kContrast ? mean : 0;
      blend(change.amount, [base](const Color&) { return base; });
    } else if constexpr (kColors == 3) {
      if (change.kind == ColorChange::kHue) return turn_hue(static_cast<float>(change.amount));
      blend(change.amount, [](const Color& color) { return gray(color); });
    }
  }

  void add_grays(GraySums& sums) const {
    constexpr auto kSums = static_cast<int64_t>(std::tuple_size_v<GraySums>);
    static_assert(kPixels % kSums == 0);
    const int64_t whole = count_ - count_ % kSums;
    for (int64_t begin = 0; begin < whole; begin += kSums) {
      for (int64_t i = 0; i < kSums; ++i) sums[i] += gray(at(begin + i));
    }
    for (int64_t i = whole; i < count_; ++i) sums[i - whole] += gray(at(i));
  }

  void write(T* __restrict samples) const {
    for (int64_t i = 0, count = count_; i < count; ++i) {
      for (int c = 0; c < kColors; ++c) samples[i * kChannels + c] = static_cast<T>(planes_[c][i]);
    }
  }

 private:
  static constexpr int kColors = color_channels(kChannels);
  static constexpr bool kLevels = std::is_integral_v<T>;
  static constexpr float kWhite = kLevels ? 255 : 1;
  using Color = std::array<float, kColors>;

  Color at(int64_t i) const {
    Color color;
    for (int c = 0; c < kColors; ++c) color[c] = planes_[c][i];
    return color;
  }

  static float as_sample(float x) { return kLevels ? truncate(x) : x; }

  static float gray(const Color& color) {
    if constexpr (kColors == 3) {
      return as_sample(0.2989F * color[0] + 0.587F * color[1] + 0.114F * color[2]);
    }
    return color[0];
  }

  template <class Change>
  void update(Change change) {
    for (int64_t i = 0; i < count_; ++i) {
      Color color = at(i);
      change(color);
      for (int c = 0; c < kColors; ++c) planes_[c][i] = color[c];
    }
  }

  template <class Other>
  void blend(double ratio, Other other) {
    const auto own_share = static_cast<float>(ratio);
    const float other_share = 1 - own_share;
    update([=](Color& color) {
      const float added = other_share * other(color);
      for (float& sample : color) sample = as_sample(clamp(own_share * sample + added, kWhite));
    });
  }

  // In short loops, since the CPU cannot overlap the rounds of one long one.
  void turn_hue(float turns) {
    if constexpr (kLevels) {
      update([](Color& rgb) { rgb = {rgb[0] / kWhite, rgb[1] / kWhite, rgb[2] / kWhite}; });
    }
    update([](Color& color) { color = to_hsv(color[0], color[1], color[2]); });
    update([turns](Color& hsv) { hsv[0] = shift_hue(hsv[0], turns); });
    update([](Color& color) {
      color = to_rgb(color[0], color[1], color[2]);
      for (float& sample : color) sample = as_sample(sample * (kLevels ? 255.999F : 1));
    });
  }

  int64_t count_;
  alignas(64) std::array<std::array<float, kPixels>, kColors> planes_;
};

using Changes = std::span<const ColorChange>;

// One pass over an image. `from` may be `to`.
struct ColorPass {
  Changes changes;
  float mean_gray;  // of `from`
  bool measures;    // whether to give the mean gray of `to`
};

template <class T, int kChannels>
float run_pass(const ColorPass& pass, const T* from, T* to, int64_t pixels) {
  constexpr int64_t kStep = Tile<T, kChannels>::kPixels;
  GraySums sums = {};
  for (int64_t begin = 0; begin < pixels; begin += kStep) {
    Tile<T, kChannels> tile(from + begin * kChannels, std::min(kStep, pixels - begin));
    for (const ColorChange& change : pass.changes) tile.apply(change, pass.mean_gray);
    if (pass.measures) tile.add_grays(sums);
    tile.write(to + begin * kChannels);
  }
  return static_cast<float>(std::accumulate(sums.begin(), sums.end(), 0.0) / pixels);
}

// A change of contrast needs the mean of all that came before it, so it starts a second pass.
template <class T, int kChannels>
void change_in_passes(const Pixels& from, Changes changes, const Pixels& to) {
  T* const result = to.row<T>(0);
  const int64_t pixels = from.size.height * from.size.width;
  const auto run = [=](const ColorPass& pass, const T* source) {
    const auto loop = [=] { return run_pass<T, kChannels>(pass, source, result, pixels); };
    if constexpr (kChannels == 3) return vectorized(loop);
    return loop();
  };
  if (color_channels(kChannels) < kChannels) copy_pixels(from, to);  // for the alpha
  const auto contrast = std::ranges::find(changes, ColorChange::kContrast, &ColorChange::kind);
  const bool has_contrast = contrast != changes.end();
  const float mean = run({{changes.begin(), contrast}, 0, has_contrast}, from.row<T>(0));
  if (has_contrast) run({{contrast, changes.end()}, mean, false}, result);
}

}  // namespace

void change_colors(const Pixels& from, Changes changes, const Pixels& to) {
  with_channels(from.channels, [&]<int kChannels>() {
    if (from.dtype == DType::kUint8) return change_in_passes<uint8_t, kChannels>(from, changes, to);
    change_in_passes<float, kChannels>(from, changes, to);
  });
}

}  // namespace feedline
