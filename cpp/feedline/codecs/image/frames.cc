#include "feedline/codecs/image/frames.h"

#include <algorithm>
#include <cstring>

#include "feedline/value/cast.h"

namespace feedline {
namespace {

size_t height_axis(const Shape& shape) { return shape.rank() == 2 ? 0 : shape.rank() - 3; }

}  // namespace

ImageLayout ImageLayout::of(const Shape& shape) {
  if (shape.rank() < 2 || shape.without_first(height_axis(shape)).count() == 0) {
    reject("expected an image of shape (height, width) or (..., height, width, channels) with at ",
           "least one pixel, got the shape ", shape);
  }
  const size_t axis = height_axis(shape);
  const int64_t channels = shape.rank() == 2 ? 1 : shape[axis + 2];
  return {shape.first(axis), {shape[axis], shape[axis + 1]}, channels};
}

void require_channels_last(const Shape& shape) {
  if (shape.rank() < 3) return;
  const int64_t front = shape[shape.rank() - 3];
  const int64_t sides = std::min(shape[shape.rank() - 2], shape[shape.rank() - 1]);
  // Gray, colours and alpha; or the bands of a satellite, or the frames of a short clip.
  if ((front <= 4 && sides > 4) || (front <= 16 && sides >= 32)) {
    reject("an image of shape ", shape, " would have ", shape[shape.rank() - 1],
           " channels, but image ops need the channels last: put them ahead of Transpose to "
           "channels first, or after Transpose((1, 2, 0)). Gray frames need a last axis of 1");
  }
}

Shape with_size(Shape shape, Size size) {
  shape[height_axis(shape)] = size.height;
  shape[height_axis(shape) + 1] = size.width;
  return shape;
}

Array as_frames(const Array& image) {
  const auto [frames, size, channels] = ImageLayout::of(image.shape());
  return image.reshaped({static_cast<int64_t>(frames.count()), size.height, size.width, channels});
}

Array pixel_of(Fill fill, DType dtype, int64_t channels) {
  if (fill.size() > 1 && static_cast<int64_t>(fill.size()) != channels) {
    reject("there are ", fill.size(), " numbers to fill with, but the image has ", channels,
           channels == 1 ? " channel" : " channels");
  }
  const Array numbers = Array::zeros(DType::kFloat64, {channels});
  for (int64_t c = 0; c < channels && !fill.empty(); ++c) {
    numbers.data<double>()[c] = fill[c % fill.size()];
  }
  try {
    return exact_cast(numbers, dtype);
  } catch (Error& error) {
    error.reason = concat("cannot fill ", dtype, " pixels: ", error.reason);
    throw;
  }
}

// What is filled so far is the pattern for the next part, so it takes few calls.
void fill_pixels(const Array& image, const Array& pixel) {
  const size_t total = image.nbytes();
  if (total == 0) return;
  std::memcpy(image.data(), pixel.data(), pixel.nbytes());
  for (size_t filled = pixel.nbytes(); filled < total; filled *= 2) {
    std::memcpy(image.data() + filled, image.data(), std::min(filled, total - filled));
  }
}

}  // namespace feedline
