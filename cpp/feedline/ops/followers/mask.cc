#include <algorithm>

#include "feedline/ops/arrays/transpose.h"
#include "feedline/ops/followers/kinds.h"
#include "feedline/ops/images/picture.h"

namespace feedline {
namespace {

bool is_encoded(const Value& mask) {
  const auto* array = mask.get<Array>();
  return array != nullptr ? array->dtype() == DType::kString : mask.get<Bytes>() != nullptr;
}

Value apply_to_mask(const Op& op, const Value& mask) {
  ImageContext context = {.is_mask = true};
  OpCall call = {.image = &context};
  return op.apply(mask, call);
}

Value load_mask(const Op& op, const Mask& kind, const Value& mask) {
  Value loaded = apply_to_mask(op, mask);
  const auto* frames = loaded.get<Array>();
  const bool has_channel = frames != nullptr && frames->rank() == 4 && frames->shape()[3] == 1;
  return kind.instances && has_channel ? frames->reshaped(frames->shape().first(3)) : loaded;
}

Array edit_mask(const Array& mask, const Trail::Move& move, const Mask& kind) {
  if (move.edits.empty()) return mask;
  ImageContext context = {.is_mask = true};
  OpCall call = {.image = &context};
  Picture picture(mask, call, kind.fill);
  picture.move(move.edits);
  return picture.finish().as_array();
}

Array move_labels(const Array& mask, const Trail::Move& move, const Mask& kind) {
  const auto& [frames, size, channels] = move.from;
  const Shape sides = {size.height, size.width};
  const Shape ahead_of_channels = mask.shape().first(std::max<size_t>(mask.rank(), 1) - 1);
  if (mask.shape() != sides && ahead_of_channels != sides && ahead_of_channels != frames + sides) {
    const bool is_stack = mask.rank() == 3 && mask.shape().without_first() == sides;
    reject("a mask of shape ", mask.shape(), " cannot follow an image of shape ",
           frames + sides + Shape{channels}, "; ",
           is_stack ? "for (n, height, width), use Mask(instances=True)"
                    : "it needs the same height and width, ahead of any channels");
  }
  return edit_mask(mask, move, kind);
}

Array move_instances(const Array& masks, const Trail::Move& move, const Mask& kind) {
  const Size size = move.from.size;
  const int64_t count = masks.rank() == 0 ? -1 : masks.shape()[0];
  const Shape expected = {count, size.height, size.width};
  if (count != 0 && masks.shape() != expected) {
    reject("instance masks of shape ", masks.shape(), " cannot follow an image of ", size,
           " pixels; they need the shape (n, ", size.height, ", ", size.width, ")");
  }
  const Array moved = edit_mask(masks.reshaped(expected + Shape{1}), move, kind);
  return moved.reshaped(moved.shape().first(3));
}

}  // namespace

Value follow_mask(const Trail& trail, const Mask& kind, Value mask) {
  for (const auto& event : trail.events) {
    if (const auto* load = std::get_if<Trail::Load>(&event)) {
      if (is_encoded(mask)) mask = load_mask(*load->op, kind, mask);
    } else if (const auto* move = std::get_if<Trail::Move>(&event)) {
      mask = (kind.instances ? move_instances : move_labels)(as_pixels(mask), *move, kind);
    } else if (!kind.instances) {
      mask = apply_to_mask(*std::get<Trail::Permute>(event).op, mask);
    }
  }
  return mask;
}

}  // namespace feedline
