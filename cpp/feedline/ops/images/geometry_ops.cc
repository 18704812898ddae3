#include "feedline/ops/images/geometry_ops.h"

#include <algorithm>
#include <cmath>

namespace feedline {
namespace {

template <class Edit>
OpPtr make_geometry_op(Edit edit) {
  class Made final : public GeometryOp {
   public:
    explicit Made(Edit edit) : edit_(edit) {}
    void edit(Canvas& canvas, OpCall& call) const override { edit_(canvas, call); }

   private:
    Edit edit_;
  };
  return std::make_shared<Made>(edit);
}

// Blending two labels would make up a third.
Interpolation unless_mask(Interpolation interpolation, const OpCall& call) {
  return call.is_mask ? Interpolation::kNearest : interpolation;
}

void crop(Canvas& canvas, const Rect& rect, OpCall& call) {
  if (!call.cropped_from) call.cropped_from = canvas.size();
  canvas.crop(rect);
}

// As Python's `round`: ties go to the even neighbour. Capped far above the side of any image.
int64_t round_to_even(double x) { return std::llrint(std::min(x, 0x1p60)); }

// Negative where the image is too small; the odd pixel of padding then goes at the end.
int64_t centered_offset(int64_t side, int64_t crop) {
  return side < crop ? -((crop - side) / 2) : round_to_even(static_cast<double>(side - crop) / 2);
}

Rect place_at_random(Size crop, Size image, Random& random) {
  const auto top = static_cast<int64_t>(random.below(image.height - crop.height + 1));
  const auto left = static_cast<int64_t>(random.below(image.width - crop.width + 1));
  return {top, left, crop.height, crop.width};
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

Rect random_region(Size image, Interval scale, Interval ratio, Random random) {
  constexpr int kTries = 10;
  const auto pixels = static_cast<double>(image.height * image.width);
  for (int tries = 0; tries < kTries; ++tries) {
    const double area = pixels * random.uniform(scale.low, scale.high);
    const double aspect = std::exp(random.uniform(std::log(ratio.low), std::log(ratio.high)));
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

const Array& as_pixels(const Value& input) {
  const auto* array = input.get<Array>();
  if (array != nullptr && array->dtype() != DType::kString) return *array;
  const bool encoded = array != nullptr || input.get<Bytes>() != nullptr;
  reject("expected an array of pixels, got ", input, encoded ? "; put DecodeImage first" : "");
}

Value GeometryOp::apply(const Value& input, OpCall& call) const {
  Canvas canvas(as_pixels(input));
  edit(canvas, call);
  return canvas.render(std::bind_front(&OpCall::allocate_result, &call));
}

OpPtr make_resize(Size size, Interpolation interpolation) {
  return make_geometry_op(
      [=](Canvas& canvas, OpCall& call) { canvas.resize(size, unless_mask(interpolation, call)); });
}

OpPtr make_resize_shorter_side(int64_t length, Interpolation interpolation) {
  return make_geometry_op([=](Canvas& canvas, OpCall& call) {
    const auto [height, width] = canvas.size();
    const int64_t shorter = std::min(height, width);
    canvas.resize({length * height / shorter, length * width / shorter},
                  unless_mask(interpolation, call));
  });
}

OpPtr make_center_crop(Size size) {
  return make_geometry_op([=](Canvas& canvas, OpCall& call) {
    const int64_t top = centered_offset(canvas.size().height, size.height);
    const int64_t left = centered_offset(canvas.size().width, size.width);
    crop(canvas, {top, left, size.height, size.width}, call);
  });
}

OpPtr make_random_crop(Size size, Size padding) {
  return make_geometry_op([=](Canvas& canvas, OpCall& call) {
    const Rect padded = {-padding.height, -padding.width, canvas.size().height + 2 * padding.height,
                         canvas.size().width + 2 * padding.width};
    if (padded.height < size.height || padded.width < size.width) {
      reject("cannot take a random crop of ", size, " pixels from an image of ", padded.size(),
             padding == Size() ? "" : " with its padding", "; resize it first");
    }
    Random random = call.random.split();
    crop(canvas, padded.place(place_at_random(size, padded.size(), random)), call);
  });
}

OpPtr make_random_resized_crop(Size size, Interval scale, Interval ratio,
                               Interpolation interpolation) {
  return make_geometry_op([=](Canvas& canvas, OpCall& call) {
    crop(canvas, random_region(canvas.size(), scale, ratio, call.random.split()), call);
    canvas.resize(size, unless_mask(interpolation, call));
  });
}

OpPtr make_random_flip(double probability) {
  return make_geometry_op([=](Canvas& canvas, OpCall& call) {
    if (call.random.split().uniform() < probability) canvas.flip();
  });
}

}  // namespace feedline
