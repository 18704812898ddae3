#include "feedline/ops/images/normalize.h"

#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "feedline/codecs/image/vectorized.h"
#include "feedline/ops/images/picture.h"

namespace feedline {
namespace {

constexpr int64_t kLevels = 256;
constexpr double kWidest = 8;  // a larger deviation is not meant for numbers from 0 to 1

template <class Visit>
void visit_float(DType dtype, Visit visit) {
  if (dtype == DType::kFloat16) return visit(std::type_identity<Half>());
  if (dtype == DType::kBFloat16) return visit(std::type_identity<BFloat16>());
  if (dtype == DType::kFloat32) return visit(std::type_identity<float>());
  visit(std::type_identity<double>());
}

// In float32, step by step as torchvision does, unless float64 is asked for.
template <class To, class From>
To normalized(From sample, const Normalize::Channel& channel) {
  using Real = std::conditional_t<std::is_same_v<To, double>, double, float>;
  Real x = 0;
  if constexpr (std::is_same_v<From, Half>) {
    x = sample.to_float();
  } else if constexpr (std::is_integral_v<From>) {
    x = static_cast<Real>(sample) / static_cast<Real>(std::numeric_limits<From>::max());
  } else {
    x = static_cast<Real>(sample);
  }
  x = (x - static_cast<Real>(channel.mean)) / static_cast<Real>(channel.deviation);
  if constexpr (std::is_class_v<To>) {
    return To::from(x);
  } else {
    return x;
  }
}

// `kChannels` is their number, so that their loop unrolls; or 0 for any number.
template <int64_t kChannels, class From, class To, class Convert>
void convert_samples(const Array& from, const Array& to, bool planar, Convert convert) {
  const int64_t pixels = from.shape()[1];
  const int64_t channels = kChannels != 0 ? kChannels : from.shape()[2];
  const int64_t pixel_step = planar ? 1 : channels;
  const int64_t channel_step = planar ? pixels : 1;
  const From* sample = from.data<From>();
  for (int64_t frame = 0; frame < from.shape()[0]; ++frame) {
    To* pixel = to.data<To>() + frame * pixels * channels;
    for (int64_t i = 0; i < pixels; ++i, pixel += pixel_step) {
      for (int64_t c = 0; c < channels; ++c) pixel[c * channel_step] = convert(*sample++, c);
    }
  }
}

// Divides by 255, exactly as floats do, with two products that need no rounding.
constexpr float unit_of(uint8_t level) { return level * 0x1.0101p-8F + level * 0x1.0101p-32F; }
static_assert([] {
  for (int level = 0; level < kLevels; ++level) {
    if (unit_of(level) != level / 255.0F) return false;
  }
  return true;
}());

// The common case, where vectors compute faster than a table can be read.
template <bool kPlanar>
void normalize_rgb(const uint8_t* __restrict from, std::array<Normalize::Channel, 3> channels,
                   int64_t pixels, float* __restrict to) {
  for (int64_t i = 0; i < pixels; ++i) {
    for (int c = 0; c < 3; ++c) {
      to[kPlanar ? c * pixels + i : i * 3 + c] =
          normalized<float>(unit_of(from[i * 3 + c]), channels[c]);
    }
  }
}

}  // namespace

Normalize::Normalize(std::vector<Channel> channels, DType dtype)
    : channels_(std::move(channels)),
      dtype_(dtype),
      table_(dtype, {static_cast<int64_t>(channels_.size()), kLevels}) {
  visit_float(dtype, [&]<class To>(std::type_identity<To>) {
    To* entry = table_.data<To>();
    for (const Channel& channel : channels_) {
      for (int level = 0; level < kLevels; ++level) {
        *entry++ = normalized<To>(static_cast<uint8_t>(level), channel);
      }
    }
  });
}

Value Normalize::apply(const Value& input, OpCall& call) const {
  if (is_for_mask(call)) return input;
  const Array image = even_pixels(input);
  check_input(image);
  Array result = call.allocate_result(dtype_, image.shape());
  const auto channels = static_cast<int64_t>(channels_.size());
  write(image.reshaped({1, static_cast<int64_t>(image.size()) / channels, channels}), result,
        false);
  return result;
}

std::optional<Value> Normalize::apply_to_column(const Value& column) const {
  const auto* images = column.get<Array>();
  if (images == nullptr || images->rank() < 2) return std::nullopt;
  OpCall call;
  return apply(column, call);
}

Array Normalize::apply_channels_first(const Array& image, OpCall& call) const {
  check_input(image);
  const Shape leading = image.shape().first(image.rank() - 3);
  const Shape frame = image.shape().without_first(leading.rank());
  Array result = call.allocate_result(dtype_, leading + Shape{frame[2], frame[0], frame[1]});
  const auto frames = static_cast<int64_t>(leading.count());
  write(image.reshaped({frames, frame[0] * frame[1], frame[2]}), result, true);
  return result;
}

void Normalize::check_input(const Array& image) const {
  // NumPy's default integers, which scaling by their range would turn into zeros.
  if (is_integer(image.dtype()) && item_size(image.dtype()) > 2) {
    reject("Normalize cannot tell the range of ", image.dtype(), " pixels: cast them to uint8 or ",
           "uint16 to have them scaled to 0..1, or to float32 to keep their values");
  }
  for (const auto [mean, deviation] : channels_) {
    if (!is_integer(image.dtype()) || (std::abs(mean) <= 1 && std::abs(deviation) <= kWidest)) {
      continue;
    }
    reject("Normalize scales ", image.dtype(),
           " pixels to 0..1 first, but this mean and std are "
           "for unscaled ones: divide both by the largest level, such as 255, or put "
           "Cast('float32') ahead of it");
  }
  const auto channels = static_cast<int64_t>(channels_.size());
  if (channels > 1 && (image.rank() == 0 || image.shape()[image.rank() - 1] != channels)) {
    reject("Normalize has ", channels, " channels, which must be the last axis, but the shape is ",
           image.shape());
  }
}

void Normalize::write(const Array& from, const Array& to, bool planar) const {
  const int64_t step = channels_.size() == 1 ? 0 : 1;
  if (from.dtype() == DType::kUint8 && dtype_ == DType::kFloat32 && from.shape()[2] == 3 &&
      cpu_level() >= CpuLevel::kVector) {
    const std::array rgb = {channels_[0], channels_[step], channels_[2 * step]};
    const int64_t pixels = from.shape()[1];
    for (int64_t begin = 0; begin < std::ssize(from); begin += 3 * pixels) {
      vectorized([=, source = from.data<uint8_t>() + begin, result = to.data<float>() + begin] {
        (planar ? normalize_rgb<true>(source, rgb, pixels, result)
                : normalize_rgb<false>(source, rgb, pixels, result));
      });
    }
    return;
  }
  visit_float(dtype_, [&]<class To>(std::type_identity<To>) {
    if (from.dtype() == DType::kUint8) {
      const auto look_up = [table = table_.data<To>(), step](uint8_t level, int64_t channel) {
        return table[channel * step * kLevels + level];
      };
      if (from.shape()[2] == 3) return convert_samples<3, uint8_t, To>(from, to, planar, look_up);
      return convert_samples<0, uint8_t, To>(from, to, planar, look_up);
    }
    visit_numeric(from.dtype(), [&]<class From>(std::type_identity<From>) {
      convert_samples<0, From, To>(from, to, planar, [&](From sample, int64_t channel) {
        return normalized<To>(sample, channels_[channel * step]);
      });
    });
  });
}

}  // namespace feedline
