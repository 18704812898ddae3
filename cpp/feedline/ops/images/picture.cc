#include "feedline/ops/images/picture.h"

#include <utility>

#include "feedline/codecs/image/scratch.h"
#include "feedline/codecs/image/warp.h"
#include "feedline/value/rows.h"

namespace feedline {

const Array& as_pixels(const Value& input) {
  const auto* array = input.get<Array>();
  if (array != nullptr && array->dtype() != DType::kString) return *array;
  const bool encoded = array != nullptr || input.get<Bytes>() != nullptr;
  reject("expected an array of pixels, got ", input, encoded ? "; put DecodeImage first" : "");
}

Array even_pixels(const Value& input) {
  if (input.get<Ragged>() == nullptr) return as_pixels(input);
  Array pixels = even_array(input);
  pixels.set_varlen(false);
  return as_pixels(pixels);
}

DType Picture::dtype() const { return canvas_ ? canvas_->dtype() : as_pixels(value_).dtype(); }

Shape Picture::shape() const {
  if (canvas_) return canvas_->shape();
  const Shape& shape = as_pixels(value_).shape();
  if (!is_mask()) require_channels_last(shape);
  return shape;
}

bool Picture::has_colors(std::string_view op) const {
  if (is_mask()) return false;
  const Shape axes = shape();
  const bool known_dtype = dtype() == DType::kUint8 || dtype() == DType::kFloat32;
  if (!known_dtype || axes.rank() < 2 || (axes.rank() > 2 && axes[axes.rank() - 1] > 4)) {
    reject(op, " needs uint8 or float32 images of shape (..., height, width, channels) with at ",
           "most 4 channels, got ", dtype(), " of shape ", axes);
  }
  return axes.count() != 0;
}

void Picture::move(const std::vector<Edit>& edits, Fill fill) {
  const ImageLayout from = ImageLayout::of(shape());
  if (Trail* trail = trail_of(call_)) trail->events.emplace_back(Trail::Move{from, edits});
  // Whether an image batches as `Ragged` must not hang on what was drawn.
  if (auto* array = value_.get<Array>()) array->set_varlen(false);
  if (is_mask()) fill = {&mask_fill_, 1};
  for (const Edit& edit : edits) make_edit(edit, fill);
}

void Picture::make_edit(const Edit& edit, Fill fill) {
  // Blending two labels would make up a third.
  const auto unless_mask = [&](Interpolation interpolation) {
    return is_mask() ? Interpolation::kNearest : interpolation;
  };
  if (const auto* resize = std::get_if<edit::Resize>(&edit)) {
    return canvas().resize(resize->size, unless_mask(resize->interpolation));
  }
  if (const auto* flip = std::get_if<edit::Flip>(&edit)) {
    return flip->vertical ? canvas().flip() : canvas().mirror();
  }
  if (const auto* crop = std::get_if<edit::Crop>(&edit)) return canvas().crop(crop->rect, fill);

  const auto& [to_source, interpolation] = std::get<edit::Warp>(edit);
  if (has_painting()) settle(scratch_array);
  painter_ = [to_source = to_source, interpolation = unless_mask(interpolation),
              pixel = pixel_of(fill, dtype(), ImageLayout::of(shape()).channels)](
                 const Pixels& from, const Pixels& to) {
    warp(from, to_source, interpolation, pixel, to);
  };
}

void Picture::map_levels(const LevelTable& table) {
  if (is_mask()) return;
  if (painter_) settle(scratch_array);
  levels_ = levels_ ? tabulate([&](int level) { return table[(*levels_)[level]]; }) : table;
}

void Picture::paint(Painter painter) {
  if (is_mask()) return;
  if (has_painting()) settle(scratch_array);
  painter_ = std::move(painter);
}

const Value& Picture::value() {
  settle(scratch_array);
  return value_;
}

Value Picture::finish() {
  settle(std::bind_front(&OpCall::allocate_result, &call_));
  return std::move(value_);
}

Canvas& Picture::canvas() {
  if (has_painting()) settle(scratch_array);
  return canvas_ ? *canvas_ : canvas_.emplace(as_pixels(value_));
}

void Picture::settle(const Allocate& allocate) {
  if (canvas_) {
    Array rendered = has_painting() ? canvas_->pixels() : canvas_->render(allocate);
    canvas_.reset();
    value_ = std::move(rendered);
  }
  if (!has_painting()) return;
  const Array& source = as_pixels(value_);
  Array result = allocate(source.dtype(), source.shape());
  for_each_frame(source, result, [&](const Pixels& from, const Pixels& to) {
    levels_ ? look_up_levels(from, *levels_, to) : painter_(from, to);
  });
  levels_.reset();
  painter_ = nullptr;
  value_ = std::move(result);
}

}  // namespace feedline
