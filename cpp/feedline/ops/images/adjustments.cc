#include "feedline/ops/images/adjustments.h"

#include <algorithm>
#include <cmath>

#include "feedline/codecs/image/blur.h"
#include "feedline/codecs/image/color.h"
#include "feedline/codecs/image/enhance.h"
#include "feedline/codecs/image/scratch.h"

namespace feedline::adjust {
namespace {

bool has_floats(const Picture& picture) { return picture.dtype() == DType::kFloat32; }

// Calls `visit(index)` for each sample of one channel of a contiguous frame.
template <class Visit>
void for_each_sample(const Pixels& frame, int64_t channel, Visit visit) {
  const auto count = static_cast<int64_t>(frame.shape().count());
  for (int64_t i = channel; i < count; i += frame.channels) visit(i);
}

// Maps each colour channel of float32 pixels by the function `function_for(frame, channel)`.
template <class FunctionFor>
void map_channels(Picture& picture, FunctionFor function_for) {
  picture.paint([=](const Pixels& from, const Pixels& to) {
    copy_pixels(from, to);
    auto* const samples = to.row<float>(0);
    for (int c = 0; c < color_channels(from.channels); ++c) {
      const auto function = function_for(from, c);
      for_each_sample(to, c, [&](int64_t i) { samples[i] = function(samples[i]); });
    }
  });
}

template <class Function>
void map_floats(Picture& picture, Function function) {
  map_channels(picture, [=](const Pixels& /*frame*/, int /*channel*/) { return function; });
}

void change_floats(Picture& picture, ColorChange change) {
  picture.paint([=](const Pixels& from, const Pixels& to) {
    change_colors(from, {&change, 1}, to);
  });
}

template <class Kernel, class Amount>
void paint_by(Picture& picture, Kernel kernel, Amount amount) {
  picture.paint([=](const Pixels& from, const Pixels& to) { kernel(from, amount, to); });
}

// By way of uint8, as in torchvision.
void equalize_floats(const Pixels& from, const Pixels& to) {
  const Pixels levels = Pixels::all_of(scratch_array(DType::kUint8, from.shape()));
  const Pixels equalized = Pixels::all_of(scratch_array(DType::kUint8, from.shape()));
  const float* const samples = from.row<float>(0);
  std::transform(samples, samples + from.shape().count(), levels.row<uint8_t>(0), [](float x) {
    return static_cast<uint8_t>(x > 0 ? std::min(x, 1.0F) * 255.999F : 0);
  });
  equalize_levels(levels, equalized);
  copy_pixels(from, to);
  for (int c = 0; c < color_channels(from.channels); ++c) {
    for_each_sample(to, c, [&](int64_t i) {
      to.row<float>(0)[i] = static_cast<float>(equalized.row<uint8_t>(0)[i]) / 255;
    });
  }
}

}  // namespace

void brightness(Picture& picture, double factor) {
  if (has_floats(picture)) return change_floats(picture, {ColorChange::kBrightness, factor});
  picture.map_levels(enhancing_table(0, static_cast<float>(factor)));
}

void contrast(Picture& picture, double factor) {
  if (has_floats(picture)) return change_floats(picture, {ColorChange::kContrast, factor});
  paint_by(picture, enhance_contrast, static_cast<float>(factor));
}

void saturation(Picture& picture, double factor) {
  if (has_floats(picture)) return change_floats(picture, {ColorChange::kSaturation, factor});
  paint_by(picture, enhance_saturation, static_cast<float>(factor));
}

void sharpness(Picture& picture, double factor) {
  paint_by(picture, enhance_sharpness, static_cast<float>(factor));
}

void posterize(Picture& picture, int bits) {
  if (has_floats(picture)) {
    return map_floats(picture, [steps = static_cast<float>(1 << bits)](float x) {
      return std::clamp(std::floor(x * steps), 0.0F, steps - 1) / steps;
    });
  }
  picture.map_levels(tabulate([=](int level) { return level >> (8 - bits) << (8 - bits); }));
}

void solarize(Picture& picture, double threshold) {
  if (has_floats(picture)) {
    const auto least = static_cast<float>(threshold / 255);
    return map_floats(picture, [=](float x) { return x >= least ? 1 - x : x; });
  }
  picture.map_levels(tabulate([=](int level) { return level >= threshold ? 255 - level : level; }));
}

void solarize_add(Picture& picture, int levels) {
  picture.map_levels(
      tabulate([=](int level) { return level < 128 ? std::min(level + levels, 255) : level; }));
}

void auto_contrast(Picture& picture) {
  if (!has_floats(picture)) return picture.paint(stretch_levels);
  map_channels(picture, [](const Pixels& frame, int channel) {
    const float* const samples = frame.row<float>(0);
    float low = samples[channel];
    float high = low;
    for_each_sample(frame, channel, [&](int64_t i) {
      low = std::min(low, samples[i]);
      high = std::max(high, samples[i]);
    });
    return
        [=](float x) { return std::clamp(low == high ? x : (x - low) / (high - low), 0.0F, 1.0F); };
  });
}

void equalize(Picture& picture) {
  picture.paint(has_floats(picture) ? equalize_floats : equalize_levels);
}

void blur(Picture& picture, double sigma) { paint_by(picture, gaussian_blur, sigma); }

}  // namespace feedline::adjust
