#include <algorithm>
#include <cmath>
#include <utility>

#include "feedline/ops/images/geometry_ops.h"
#include "feedline/ops/images/image_op.h"
#include "feedline/ops/images/regions.h"

namespace feedline {
namespace {

// Negative where the image is too small; the odd pixel of padding then goes at the end.
int64_t centered_offset(int64_t side, int64_t crop) {
  return side < crop ? -((crop - side) / 2) : round_to_even(static_cast<double>(side - crop) / 2);
}

// The largest central rectangle whose aspect ratio is allowed.
Rect central_region(Size image, Interval ratio) {
  const auto height = static_cast<double>(image.height);
  const auto width = static_cast<double>(image.width);
  Size crop = image;
  if (width / height < ratio.low) {
    crop.height = std::max<int64_t>(round_to_even(width / ratio.low), 1);
  } else if (width / height > ratio.high) {
    crop.width = std::max<int64_t>(round_to_even(height * ratio.high), 1);
  }
  return {(image.height - crop.height) / 2, (image.width - crop.width) / 2, crop.height,
          crop.width};
}

Rect random_region(Size image, Interval scale, Interval ratio, Random& random) {
  const auto pixels = static_cast<double>(image.height * image.width);
  for (int tries = 0; tries < kRegionTries; ++tries) {
    const double area = pixels * draw_uniform(random, scale);
    const double aspect = draw_log_uniform(random, ratio);
    const Size crop = {round_to_even(std::sqrt(area / aspect)),
                       round_to_even(std::sqrt(area * aspect))};
    if (crop.height > 0 && crop.height <= image.height && crop.width > 0 &&
        crop.width <= image.width) {
      return place_at_random(crop, image, random);
    }
  }
  return central_region(image, ratio);
}

}  // namespace

OpPtr make_center_crop(Size size, std::vector<double> fill) {
  return make_image_op([=, fill = std::move(fill)](Picture& picture) {
    const int64_t top = centered_offset(picture.size().height, size.height);
    const int64_t left = centered_offset(picture.size().width, size.width);
    picture.move({edit::Crop{{top, left, size.height, size.width}}}, fill);
  });
}

OpPtr make_random_crop(Size size, Size padding, bool pad_if_needed, std::vector<double> fill) {
  return make_image_op([=, fill = std::move(fill)](Picture& picture, Random& random) {
    // What is missing is added on both sides, so that the image may land anywhere in the crop.
    const auto margin = [=](int64_t side, int64_t given, int64_t crop) {
      return given + (pad_if_needed ? std::max<int64_t>(crop - side - 2 * given, 0) : 0);
    };
    const Size image = picture.size();
    const int64_t rows = margin(image.height, padding.height, size.height);
    const int64_t columns = margin(image.width, padding.width, size.width);
    const Rect padded = {-rows, -columns, image.height + 2 * rows, image.width + 2 * columns};
    if (padded.height < size.height || padded.width < size.width) {
      reject("cannot take a random crop of ", size, " pixels from an image of ", padded.size(),
             padding == Size() ? "" : " with its padding",
             "; resize it first, or pass pad_if_needed=True");
    }
    picture.move({edit::Crop{padded.place(place_at_random(size, padded.size(), random))}}, fill);
  });
}

OpPtr make_random_resized_crop(Size size, Interval scale, Interval ratio,
                               Interpolation interpolation) {
  return make_image_op([=](Picture& picture, Random& random) {
    const Rect region = random_region(picture.size(), scale, ratio, random);
    picture.move({edit::Crop{region}, edit::Resize{size, interpolation}});
  });
}

}  // namespace feedline
