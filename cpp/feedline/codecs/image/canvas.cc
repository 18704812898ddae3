#include "feedline/codecs/image/canvas.h"

#include <algorithm>

#include "feedline/codecs/image/scratch.h"

namespace feedline {
namespace {

size_t height_axis(const Shape& shape) { return shape.rank() == 2 ? 0 : shape.rank() - 3; }

Size size_of(const Array& image) {
  const Shape& shape = image.shape();
  if (image.dtype() == DType::kString) reject("expected pixels, got strings: decode them first");
  if (shape.rank() < 2 || shape.without_first(height_axis(shape)).count() == 0) {
    reject("expected an image of shape (height, width) or (..., height, width, channels) with at ",
           "least one pixel, got the shape ", shape);
  }
  return {shape[height_axis(shape)], shape[height_axis(shape) + 1]};
}

Shape with_size(Shape shape, Size size) {
  shape[height_axis(shape)] = size.height;
  shape[height_axis(shape) + 1] = size.width;
  return shape;
}

// As [frames, height, width, channels].
Array as_frames(const Array& image) {
  const Shape& shape = image.shape();
  if (shape.rank() == 2) return image.reshaped({1, shape[0], shape[1], 1});
  const auto frames = static_cast<int64_t>(shape.first(height_axis(shape)).count());
  return image.reshaped(Shape{frames} + shape.without_first(height_axis(shape)));
}

template <class Visit>
void for_each_frame(const Array& from, const Array& to, Visit visit) {
  const Array sources = as_frames(from);
  const Array results = as_frames(to);
  for (int64_t frame = 0; frame < sources.shape()[0]; ++frame) {
    visit(Pixels::all_of(sources.row(frame)), Pixels::all_of(results.row(frame)));
  }
}

Rect overlap(const Rect& rect, Size size) {
  const int64_t top = std::max<int64_t>(rect.top, 0);
  const int64_t left = std::max<int64_t>(rect.left, 0);
  return {top, left, std::min(rect.bottom(), size.height) - top,
          std::min(rect.right(), size.width) - left};
}

}  // namespace

Canvas::Canvas(Array image)
    : region_(Rect::all_of(size_of(image))), resized_(region_.size()), window_(region_) {
  source_ = std::move(image);
}

Canvas::Canvas(Jpeg jpeg, bool draft)
    : region_(Rect::all_of(jpeg.size())), resized_(jpeg.size()), window_(region_), draft_(draft) {
  source_ = std::move(jpeg);
}

void Canvas::crop(const Rect& rect) {
  if (overlap(rect, size()) == rect) {
    crop_inside(rect);
  } else {
    crop_with_padding(rect);
  }
}

void Canvas::crop_inside(Rect rect) {
  if (mirror_) rect.left = window_.width - rect.right();
  if (resized_ != region_.size()) {
    window_ = window_.place(rect);
    return;
  }
  region_ = region_.place(rect);
  resized_ = rect.size();
  window_ = Rect::all_of(resized_);
}

void Canvas::crop_with_padding(const Rect& rect) {
  check_pixel_limit(rect.size());
  const Rect inside = overlap(rect, size());
  const bool overlaps = inside.height > 0 && inside.width > 0;
  crop_inside(overlaps ? inside : Rect{0, 0, 1, 1});
  const Array part = render(scratch_array);
  const Array padded = scratch_array(part.dtype(), with_size(part.shape(), rect.size()));
  std::memset(padded.data(), 0, padded.nbytes());
  if (overlaps) {
    const Rect place = {inside.top - rect.top, inside.left - rect.left, inside.height,
                        inside.width};
    for_each_frame(part, padded, [&](const Pixels& from, const Pixels& to) {
      copy_pixels(from, to.part(place));
    });
  }
  *this = Canvas(padded);
}

void Canvas::resize(Size size, Interpolation interpolation) {
  if (size == this->size()) return;
  check_pixel_limit(size);
  if (!only_crops()) *this = Canvas(render(scratch_array));
  resized_ = size;
  window_ = Rect::all_of(size);
  interpolation_ = interpolation;
}

// By as much as leaves the resize nothing to enlarge.
void Canvas::shrink_in_decoder(Jpeg& jpeg) {
  const int64_t room = std::min(region_.height / resized_.height, region_.width / resized_.width);
  const auto factor = static_cast<int>(std::bit_floor<uint64_t>(std::min<int64_t>(room, 8)));
  if (factor < 2) return;
  jpeg.shrink(factor);
  const auto shrunk = [factor](int64_t edge) { return (edge + factor / 2) / factor; };
  const int64_t top = shrunk(region_.top);
  const int64_t left = shrunk(region_.left);
  region_ = {top, left, shrunk(region_.bottom()) - top, shrunk(region_.right()) - left};
}

Array Canvas::render(const Allocate& allocate) {
  auto* jpeg = std::get_if<Jpeg>(&source_);
  if (jpeg != nullptr && draft_) shrink_in_decoder(*jpeg);

  std::optional<Resizer> resizer;
  if (!only_crops()) resizer.emplace(region_.size(), resized_, window_, interpolation_, mirror_);
  const Rect needed = region_.place(resizer ? resizer->source() : window_);
  const auto draw = [&](const Pixels& from, const Pixels& to) {
    resizer ? resizer->run(from, to) : copy_pixels(from, to);
  };

  if (jpeg != nullptr) {
    const Pixels decoded = jpeg->read(needed);
    Array result = allocate(decoded.dtype, with_size(decoded.shape(), size()));
    draw(decoded, Pixels::all_of(result));
    return result;
  }
  const Array& image = std::get<Array>(source_);
  Array result = allocate(image.dtype(), with_size(image.shape(), size()));
  for_each_frame(image, result,
                 [&](const Pixels& from, const Pixels& to) { draw(from.part(needed), to); });
  return result;
}

}  // namespace feedline
