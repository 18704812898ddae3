#include "feedline/ops/images/color_jitter.h"

namespace feedline {
namespace {

// As [frames, height, width, channels].
Shape frames_shape(const Array& image) {
  const Shape shape = image.rank() == 2 ? image.shape() + Shape{1} : image.shape();
  const bool known_dtype = image.dtype() == DType::kUint8 || image.dtype() == DType::kFloat32;
  if (!known_dtype || shape.rank() < 3 || shape[shape.rank() - 1] > 4) {
    reject("ColorJitter needs uint8 or float32 images of shape (..., height, width, channels) ",
           "with at most 4 channels, got ", Value(image));
  }
  const size_t leading = shape.rank() - 3;
  return Shape{static_cast<int64_t>(shape.first(leading).count())} + shape.without_first(leading);
}

class ColorJitter final : public Op {
 public:
  explicit ColorJitter(std::vector<ColorRange> ranges) : ranges_(std::move(ranges)) {}

  Value apply(const Value& input, OpCall& call) const override {
    const std::vector<ColorChange> changes = draw(call.random.split());
    if (call.is_mask) return input;
    const Array& image = as_pixels(input);
    const Shape frames = frames_shape(image);
    if (image.size() == 0) return input;
    Array result = call.allocate_result(image.dtype(), image.shape());
    for (int64_t frame = 0; frame < frames[0]; ++frame) {
      change_colors(Pixels::all_of(image.reshaped(frames).row(frame)), changes,
                    Pixels::all_of(result.reshaped(frames).row(frame)));
    }
    return result;
  }

 private:
  std::vector<ColorChange> draw(Random random) const {
    std::vector<ColorChange> changes;
    changes.reserve(ranges_.size());
    for (const auto& [kind, amounts] : ranges_) {
      changes.push_back({kind, random.uniform(amounts.low, amounts.high)});
      std::swap(changes.back(), changes[random.below(changes.size())]);
    }
    return changes;
  }

  std::vector<ColorRange> ranges_;
};

}  // namespace

OpPtr make_color_jitter(std::vector<ColorRange> ranges) {
  return std::make_shared<ColorJitter>(std::move(ranges));
}

}  // namespace feedline
