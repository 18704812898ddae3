#include "feedline/ops/images/random_erasing.h"

#include <algorithm>
#include <cmath>

#include "feedline/codecs/image/frames.h"
#include "feedline/codecs/image/scratch.h"
#include "feedline/ops/images/picture.h"
#include "feedline/ops/images/regions.h"
#include "feedline/value/cast.h"

namespace feedline {
namespace {

// Standard normal numbers. For unsigned pixels they are spread around the middle of the range, with
// a quarter of it as the deviation.
Array noise_patch(DType dtype, const Shape& shape, Random& random) {
  const double range = dtype == DType::kUint8 ? 256 : dtype == DType::kUint16 ? 65536 : 0;
  const double deviation = range == 0 ? 1 : range / 4;
  const Array noise = scratch_array(DType::kFloat32, shape);
  const std::span<float> samples = noise.items<float>();
  std::array<double, 1024> normals;
  for (size_t begin = 0; begin < samples.size(); begin += normals.size()) {
    const size_t count = std::min(normals.size(), samples.size() - begin);
    draw_normals(random, std::span(normals).first(count + count % 2));
    for (size_t i = 0; i < count; ++i)
      samples[begin + i] = static_cast<float>(range / 2 + deviation * normals[i]);
  }
  return cast(noise, dtype);
}

Array flat_patch(const Array& pixel, const Shape& shape) {
  Array patch = scratch_array(pixel.dtype(), shape);
  fill_pixels(patch, pixel);
  return patch;
}

// `patch` is [height, width, channels], and goes into every frame.
void paste_planar(const Array& patch, const Rect& region, Size image, const Array& result) {
  const auto bytes = static_cast<int64_t>(item_size(patch.dtype()));
  const int64_t channels = patch.shape()[2];
  const int64_t planes = static_cast<int64_t>(result.size()) / (image.height * image.width);
  for (int64_t plane = 0; plane < planes; ++plane) {
    for (int64_t y = 0; y < region.height; ++y) {
      const char* from = patch.data() + (y * region.width * channels + plane % channels) * bytes;
      const int64_t at = (plane * image.height + region.top + y) * image.width + region.left;
      copy_strided(patch.dtype(), {region.width}, {channels * bytes}, from,
                   result.data() + at * bytes);
    }
  }
}

}  // namespace

Value RandomErasing::apply(const Value& input, OpCall& call) const {
  const Random random = call.random.split();
  if (is_for_mask(call)) return input;
  const Array& image = as_pixels(input);
  Array result = call.allocate_result(image.dtype(), image.shape());
  copy_items(image.dtype(), image.data(), result.data(), image.size());
  erase(result, image.shape(), false, random);
  return result;
}

void RandomErasing::erase(const Array& result, const Shape& shape, bool planar,
                          Random random) const {
  const auto [frames, size, channels] = ImageLayout::of(shape);
  require_channels_last(shape);
  // Made whether it is used or not, so that a value that does not fit is refused every time.
  const Array pixel =
      options_.value ? pixel_of(*options_.value, result.dtype(), channels) : Array();
  const std::optional<Rect> region = draw_region(size, random);
  if (!region || region->height == 0 || region->width == 0) return;
  const Shape patch_shape = {region->height, region->width, channels};
  const Array patch = options_.value ? flat_patch(pixel, patch_shape)
                                     : noise_patch(result.dtype(), patch_shape, random);
  if (planar) return paste_planar(patch, *region, size, result);
  for_each_frame(result, result, [&](const Pixels& frame, const Pixels& /*same*/) {
    copy_pixels(Pixels::all_of(patch), frame.part(*region));
  });
}

std::optional<Rect> RandomErasing::draw_region(Size image, Random& random) const {
  if (random.uniform() >= options_.probability) return std::nullopt;
  const auto pixels = static_cast<double>(image.height * image.width);
  for (int tries = 0; tries < kRegionTries; ++tries) {
    const double area = pixels * draw_uniform(random, options_.scale);
    const double aspect = draw_log_uniform(random, options_.ratio);
    const Size region = {round_to_even(std::sqrt(area * aspect)),
                         round_to_even(std::sqrt(area / aspect))};
    if (region.height < image.height && region.width < image.width) {
      return place_at_random(region, image, random);
    }
  }
  return std::nullopt;
}

}  // namespace feedline
