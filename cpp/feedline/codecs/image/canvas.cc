#include "feedline/codecs/image/canvas.h"

#include <algorithm>
#include <bit>

#include "feedline/codecs/image/scratch.h"

namespace feedline {
namespace {

Rect overlap(const Rect& rect, Size size) {
  const int64_t top = std::max<int64_t>(rect.top, 0);
  const int64_t left = std::max<int64_t>(rect.left, 0);
  return {top, left, std::min(rect.bottom(), size.height) - top,
          std::min(rect.right(), size.width) - left};
}

}  // namespace

Canvas::Canvas(Array image)
    : region_(Rect::all_of(ImageLayout::of(image.shape()).size)),
      resized_(region_.size()),
      window_(region_) {
  source_ = std::move(image);
}

Canvas::Canvas(Jpeg jpeg, bool draft)
    : region_(Rect::all_of(jpeg.size())), resized_(jpeg.size()), window_(region_), draft_(draft) {
  source_ = std::move(jpeg);
}

Canvas::Canvas(Clip clip)
    : region_(Rect::all_of(clip.size)), resized_(clip.size), window_(region_) {
  source_ = std::move(clip);
}

DType Canvas::dtype() const {
  return std::visit([](const auto& source) { return source.dtype(); }, source_);
}

Shape Canvas::shape() const {
  return std::visit([&](const auto& source) { return with_size(source.shape(), size()); }, source_);
}

void Canvas::crop(const Rect& rect, Fill fill) {
  if (overlap(rect, size()) == rect) {
    crop_inside(rect);
  } else {
    crop_with_padding(rect, fill);
  }
}

void Canvas::crop_inside(Rect rect) {
  if (mirror_) rect.left = window_.width - rect.right();
  if (flip_) rect.top = window_.height - rect.bottom();
  if (resized_ != region_.size()) {
    window_ = window_.place(rect);
    return;
  }
  region_ = region_.place(rect);
  resized_ = rect.size();
  window_ = Rect::all_of(resized_);
}

void Canvas::crop_with_padding(const Rect& rect, Fill fill) {
  check_pixel_limit(rect.size());
  const Rect inside = overlap(rect, size());
  const bool overlaps = inside.height > 0 && inside.width > 0;
  crop_inside(overlaps ? inside : Rect{0, 0, 1, 1});
  const Array part = pixels();
  const Array padded = scratch_array(part.dtype(), with_size(part.shape(), rect.size()));
  fill_pixels(padded, pixel_of(fill, part.dtype(), ImageLayout::of(part.shape()).channels));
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

Array Canvas::pixels() {
  const auto* image = std::get_if<Array>(&source_);
  if (image != nullptr && only_crops() && shape() == image->shape()) return *image;
  return render(scratch_array);
}

Array Canvas::render(const Allocate& allocate) {
  auto* jpeg = std::get_if<Jpeg>(&source_);
  if (jpeg != nullptr && draft_) shrink_in_decoder(*jpeg);

  std::optional<Resizer> resizer;
  if (!only_crops())
    resizer.emplace(region_.size(), resized_, window_, interpolation_, mirror_, flip_);
  const Rect needed = region_.place(resizer ? resizer->source() : window_);
  const auto draw = [&](const Pixels& from, const Pixels& to) {
    resizer ? resizer->run(from, to) : copy_pixels(from, to);
  };

  if (jpeg != nullptr) {
    if (!resizer && needed.size() == jpeg->size()) return jpeg->read_all(allocate);
    const Pixels decoded = jpeg->read(needed);
    Array result = allocate(decoded.dtype, with_size(decoded.shape(), size()));
    draw(decoded, Pixels::all_of(result));
    return result;
  }
  if (const auto* clip = std::get_if<Clip>(&source_)) {
    if (clip->count * size().height * size().width * 3 > kMostClipBytes) {
      reject(clip->count, " frames of ", size(), " pixels are over the limit of ", kMostClipBytes,
             " bytes; choose fewer frames, or resize them in the same map");
    }
    Array result = allocate(Clip::dtype(), shape());
    for (int64_t i = 0; i < clip->count; ++i)
      draw(clip->read_next(needed), Pixels::all_of(result.row(i)));
    return result;
  }
  const Array& image = std::get<Array>(source_);
  Array result = allocate(image.dtype(), with_size(image.shape(), size()));
  for_each_frame(image, result,
                 [&](const Pixels& from, const Pixels& to) { draw(from.part(needed), to); });
  return result;
}

}  // namespace feedline
