#include "feedline/image/color.h"

#include <array>
#include <type_traits>

#include "feedline/image/scratch.h"

namespace feedline {
namespace {

// Vectors of a size that every CPU has, so one code path serves all.
constexpr int kLanes = 4;
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));

// Four pixels: a vector each of red, green and blue. A gray image uses only the first.
using Group = std::array<Floats, 3>;

Floats min(Floats a, Floats b) { return a < b ? a : b; }
Floats max(Floats a, Floats b) { return a > b ? a : b; }
// A NaN gives 0.
Floats clamp(Floats x, float high) { return min(max(x, Floats{}), Floats{} + high); }
Floats truncate(Floats x) {
  return __builtin_convertvector(__builtin_convertvector(x, Ints), Floats);
}

// For x from -1 to 2.
Floats fraction(Floats x) { return x < 0 ? x + 1 : (x >= 1 ? x - 1 : x); }

// Through hue, saturation and value, for samples from 0 to 1.
Group shift_hue(const Group& pixels, float shift) {
  const auto [red, green, blue] = pixels;
  const Floats one = Floats{} + 1;
  const Floats value = max(red, max(green, blue));
  const Floats range = value - min(red, min(green, blue));
  const Floats saturation = range / (range == 0 ? one : value);
  const Floats divisor = range == 0 ? one : range;
  const Floats r = (value - red) / divisor;
  const Floats g = (value - green) / divisor;
  const Floats b = (value - blue) / divisor;
  const Floats sixths = value == red ? b - g : (value == green ? 2 + r - b : 4 + g - r);
  const Floats shifted = clamp(fraction(fraction(sixths / 6 + 1) + shift) * 6, 6);

  const Floats whole = truncate(shifted);
  const Floats part = shifted - whole;
  const Floats sector = whole == 6 ? Floats{} : whole;
  const Floats lowest = clamp(value * (1 - saturation), 1);
  const Floats falling = clamp(value * (1 - saturation * part), 1);
  const Floats rising = clamp(value * (1 - saturation * (1 - part)), 1);
  const auto channel = [&](float rises_in) {
    const Floats since = sector < rises_in ? sector + (6 - rises_in) : sector - rises_in;
    return since == 0 ? rising : (since < 3 ? value : (since == 3 ? falling : lowest));
  };
  return {channel(4), channel(0), channel(2)};
}

// An image as floats. If `T` is uint8, each step truncates them to whole levels.
template <class T, int kColors>
class Painter {
 public:
  explicit Painter(const Pixels& image)
      : count_(image.size.height * image.size.width),
        memory_(scratch_array(DType::kFloat32, {(count_ + kLanes - 1) / kLanes, 3, kLanes})),
        groups_(memory_.data<Group>(), memory_.shape()[0]) {
    groups_.back() = {};
    for_each_sample(image, [](T sample, Floats& group, int lane) { group[lane] = sample; });
  }

  void apply(const ColorChange& change) {
    if (change.kind == ColorChange::kBrightness) {
      blend(change.amount, [](const Group&) { return Floats{}; });
    } else if (change.kind == ColorChange::kContrast) {
      blend(change.amount, [mean = Floats{} + mean_gray()](const Group&) { return mean; });
    } else if (kColors == 3 && change.kind == ColorChange::kSaturation) {
      blend(change.amount, [](const Group& group) { return gray(group); });
    } else if (kColors == 3) {
      for (Group& group : groups_) turn(group, static_cast<float>(change.amount));
    }
  }

  void write(const Pixels& image) {
    for_each_sample(image, [](T& sample, Floats& group, int lane) { sample = group[lane]; });
  }

 private:
  static constexpr bool kLevels = std::is_integral_v<T>;
  static constexpr float kWhite = kLevels ? 255 : 1;

  static Floats as_sample(Floats x) { return kLevels ? truncate(x) : x; }

  static Floats gray(const Group& group) {
    if (kColors == 1) return group[0];
    return as_sample(0.2989F * group[0] + 0.587F * group[1] + 0.114F * group[2]);
  }

  static void turn(Group& group, float shift) {
    group = shift_hue({group[0] / kWhite, group[1] / kWhite, group[2] / kWhite}, shift);
    if (!kLevels) return;
    for (Floats& color : group) color = truncate(color * 255.999F);
  }

  template <class Visit>
  void for_each_sample(const Pixels& image, Visit visit) {
    T* pixel = image.row<T>(0);
    const int64_t channels = image.channels;
    int64_t left = count_;
    for (Group& group : groups_) {
      for (int lane = 0; lane < kLanes && left > 0; ++lane, --left, pixel += channels) {
        for (int color = 0; color < kColors; ++color) visit(pixel[color], group[color], lane);
      }
    }
  }

  template <class Other>
  void blend(double ratio, Other other) {
    const auto own_share = static_cast<float>(ratio);
    const auto other_share = static_cast<float>(1 - ratio);
    for (Group& group : groups_) {
      const Floats added = other_share * other(group);
      for (int color = 0; color < kColors; ++color) {
        group[color] = as_sample(clamp(own_share * group[color] + added, kWhite));
      }
    }
  }

  // The lanes past the last pixel are black, and only a change of contrast alters that.
  float mean_gray() const {
    double total = 0;
    for (const Group& group : groups_) {
      const Floats lanes = gray(group);
      total += (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
    }
    return static_cast<float>(total / static_cast<double>(count_));
  }

  int64_t count_;
  Array memory_;
  std::span<Group> groups_;
};

template <class T, int kColors>
void paint(const Pixels& from, std::span<const ColorChange> changes, const Pixels& to) {
  Painter<T, kColors> painter(from);
  for (const ColorChange& change : changes) painter.apply(change);
  if (from.channels > kColors) copy_pixels(from, to);
  painter.write(to);
}

}  // namespace

void change_colors(const Pixels& from, std::span<const ColorChange> changes, const Pixels& to) {
  const bool rgb = from.channels >= 3;
  if (from.dtype == DType::kUint8) {
    (rgb ? paint<uint8_t, 3> : paint<uint8_t, 1>)(from, changes, to);
  } else {
    (rgb ? paint<float, 3> : paint<float, 1>)(from, changes, to);
  }
}

}  // namespace feedline
