#include "feedline/ops/images/mix_up.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "feedline/codecs/image/pixels.h"
#include "feedline/codecs/image/vectorized.h"
#include "feedline/ops/draws.h"
#include "feedline/value/value.h"

namespace feedline {
namespace {

// In either channel order an image is a run of planes, each of rows of pixels.
struct PlaneLayout {
  Size size;
  int64_t pixel_bytes;
};

PlaneLayout plane_layout(const Array& image, bool channels_first) {
  const Shape& shape = image.shape();
  const size_t last = shape.rank() - 1;
  const auto sample_bytes = static_cast<int64_t>(item_size(image.dtype()));
  if (channels_first || shape.rank() == 2) return {{shape[last - 1], shape[last]}, sample_bytes};
  return {{shape[last - 2], shape[last - 1]}, shape[last] * sample_bytes};
}

void check_mixable(const MixUpOptions& options, const Array& a, const Array& b) {
  const DType dtype = a.dtype();
  const bool known_dtype = is_float(dtype) || dtype == DType::kUint8 || dtype == DType::kUint16;
  if (!known_dtype || a.rank() < 2 || a.size() == 0) {
    reject("mix_up needs images of uint8, uint16 or floats, but a row is ", Value(a));
  }
  if (b.dtype() != dtype || b.shape() != a.shape()) {
    reject("cannot mix ", Value(a), " with ", Value(b));
  }
  if (a.rank() == 2 || options.cutmix == 0) return;
  // CutMix along the wrong axes would paste stripes, and nothing else would tell.
  const int64_t front = a.shape()[a.rank() - 3];
  const int64_t back = a.shape()[a.rank() - 1];
  const auto [channels, side] =
      options.channels_first ? std::pair(front, back) : std::pair(back, front);
  if (channels > 4 && (side == 1 || side == 3)) {
    reject("images of shape ", a.shape(),
           " need mix_up(..., channels_first=", options.channels_first ? "False)" : "True)");
  }
}

template <class T>
T weighted(T own, T other, float share) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<int32_t>(own * share + other * (1 - share) + 0.5F));
  } else if constexpr (std::is_floating_point_v<T>) {
    return own * share + other * (1 - share);
  } else if constexpr (std::is_same_v<T, Half>) {
    return Half::from(weighted(own.to_float(), other.to_float(), share));
  } else {
    return T::from(weighted<float>(own, other, share));
  }
}

void blend_images(const Array& image_a, const Array& image_b, float share) {
  visit_numeric(image_a.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (!std::is_integral_v<T> || (std::is_unsigned_v<T> && sizeof(T) <= 2)) {
      vectorized([a = image_a.data<T>(), b = image_b.data<T>(), count = image_a.size(), share] {
        for (size_t i = 0; i < count; ++i) {
          const T first = a[i];
          const T second = b[i];
          a[i] = weighted(first, second, share);
          b[i] = weighted(second, first, share);
        }
      });
    }
  });
}

// A rectangle of `1 - share` of the area around a random pixel, less what lies outside the image.
Rect draw_patch(Size image, double share, Random& random) {
  const auto span = [&](int64_t side) {
    const auto length = static_cast<int64_t>(static_cast<double>(side) * std::sqrt(1 - share));
    const int64_t begin = static_cast<int64_t>(random.below(side)) - length / 2;
    return std::pair(std::max<int64_t>(begin, 0), std::min(begin + length, side));
  };
  const auto [top, bottom] = span(image.height);
  const auto [left, right] = span(image.width);
  return {top, left, bottom - top, right - left};
}

void swap_patches(const Array& a, const Array& b, const PlaneLayout& layout, const Rect& patch) {
  const int64_t row_bytes = layout.size.width * layout.pixel_bytes;
  const int64_t plane_bytes = layout.size.height * row_bytes;
  for (size_t plane = 0; plane < a.nbytes(); plane += plane_bytes) {
    for (int64_t y = patch.top; y < patch.bottom(); ++y) {
      const size_t begin = plane + y * row_bytes + patch.left * layout.pixel_bytes;
      char* const first = a.data() + begin;
      std::swap_ranges(first, first + patch.width * layout.pixel_bytes, b.data() + begin);
    }
  }
}

// Returns the share of each image that is still its own.
double mix_images(const MixUpOptions& options, const Array& a, const Array& b, Random& random) {
  if (options.mixup == 0 && options.cutmix == 0) return 1;
  const bool cuts = options.mixup == 0 || (options.cutmix != 0 && random.uniform() < 0.5);
  const double share = draw_beta(random, cuts ? options.cutmix : options.mixup);
  if (!cuts) {
    blend_images(a, b, static_cast<float>(share));
    return share;
  }
  const PlaneLayout layout = plane_layout(a, options.channels_first);
  const Rect patch = draw_patch(layout.size, share, random);
  swap_patches(a, b, layout, patch);
  return 1 - static_cast<double>(patch.height * patch.width) /
                 static_cast<double>(layout.size.height * layout.size.width);
}

void write_soft_label(const MixUpOptions& options, int64_t own, int64_t other, double share,
                      float* soft) {
  const double floor = options.smoothing / static_cast<double>(options.num_classes);
  const double peak = 1 - options.smoothing;
  std::fill_n(soft, options.num_classes, static_cast<float>(floor));
  soft[other] = static_cast<float>(floor + peak * (1 - share));
  soft[own] = static_cast<float>(floor + peak * (own == other ? 1 : share));
}

}  // namespace

void check_label(const MixUpOptions& options, int64_t label) {
  if (label < 0 || label >= options.num_classes) {
    reject("the label is ", label, ", but with num_classes=", options.num_classes,
           " it must lie from 0 to ", options.num_classes - 1);
  }
}

void mix_pair(const MixUpOptions& options, const Array& image_a, const Array& image_b,
              int64_t label_a, int64_t label_b, float* soft_a, float* soft_b, Random random) {
  check_label(options, label_a);
  check_label(options, label_b);
  check_mixable(options, image_a, image_b);
  const double share = mix_images(options, image_a, image_b, random);
  write_soft_label(options, label_a, label_b, share, soft_a);
  write_soft_label(options, label_b, label_a, share, soft_b);
}

void keep_unmixed(const MixUpOptions& options, int64_t label, float* soft) {
  check_label(options, label);
  write_soft_label(options, label, label, 1, soft);
}

}  // namespace feedline
