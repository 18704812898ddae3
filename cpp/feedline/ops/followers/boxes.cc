#include <algorithm>
#include <array>
#include <span>

#include "feedline/ops/followers/kinds.h"

namespace feedline {
namespace {

// In pixels.
struct Box {
  double left;
  double top;
  double right;
  double bottom;

  // Negative if it is inside out.
  double shorter_side() const { return std::min(right - left, bottom - top); }
};

Point unit_of(const Boxes& kind, Size image) {
  if (!kind.normalized) return {1, 1};
  return {static_cast<double>(image.width), static_cast<double>(image.height)};
}

Box read_box(std::span<const double> row, const Boxes& kind, Size image) {
  Box box = {row[0], row[1], row[2], row[3]};
  if (kind.format == Boxes::Format::kYxyx) {
    box = {row[1], row[0], row[3], row[2]};
  } else if (kind.format == Boxes::Format::kXywh) {
    box = {row[0], row[1], row[0] + row[2], row[1] + row[3]};
  } else if (kind.format == Boxes::Format::kCxcywh) {
    box = {row[0] - row[2] / 2, row[1] - row[3] / 2, row[0] + row[2] / 2, row[1] + row[3] / 2};
  }
  const auto [x, y] = unit_of(kind, image);
  return {box.left * x, box.top * y, box.right * x, box.bottom * y};
}

std::array<double, 4> row_of_box(const Box& box, const Boxes& kind, Size image) {
  const auto [x, y] = unit_of(kind, image);
  const auto [left, top, right, bottom] =
      Box{box.left / x, box.top / y, box.right / x, box.bottom / y};
  if (kind.format == Boxes::Format::kXyxy) return {left, top, right, bottom};
  if (kind.format == Boxes::Format::kYxyx) return {top, left, bottom, right};
  if (kind.format == Boxes::Format::kXywh) return {left, top, right - left, bottom - top};
  return {(left + right) / 2, (top + bottom) / 2, right - left, bottom - top};
}

// The upright box around the four corners.
Box mapped(const Box& box, const Affine& map) {
  const std::array corners = {map({box.left, box.top}), map({box.right, box.top}),
                              map({box.left, box.bottom}), map({box.right, box.bottom})};
  const auto [left, right] = std::ranges::minmax(corners, {}, &Point::x);
  const auto [top, bottom] = std::ranges::minmax(corners, {}, &Point::y);
  return {left.x, top.y, right.x, bottom.y};
}

Box clipped(const Box& box, Size image) {
  const auto clip = [](double x, int64_t side) { return std::clamp<double>(x, 0, side); };
  return {clip(box.left, image.width), clip(box.top, image.height), clip(box.right, image.width),
          clip(box.bottom, image.height)};
}

Array as_boxes(const Value& value) {
  const auto* array = value.get<Array>();
  if (array != nullptr && array->dtype() != DType::kString) {
    if (array->shape() == Shape{0} || array->shape() == Shape{0, 0}) return array->reshaped({0, 4});
    if (array->rank() == 2 && array->shape()[1] == 4) return *array;
  }
  reject("Boxes must be numbers of shape (n, 4), got ", value);
}

}  // namespace

MovedBoxes follow_boxes(const Trail& trail, const Boxes& kind, const Value& boxes) {
  constexpr double kRoundingError = 1e-3;  // in pixels
  Coordinates numbers(as_boxes(boxes));
  // Each box's shorter side so far. Once nothing is left of one, no later op brings it back.
  std::vector<double> sides(numbers.items().size() / 4, 1);
  bool moved = false;
  for (const auto& event : trail.events) {
    const auto* move = std::get_if<Trail::Move>(&event);
    if (move == nullptr) continue;
    for (size_t i = 0; i < sides.size(); ++i) {
      const std::span<double> row = numbers.items().subspan(4 * i, 4);
      Size size = move->from.size;
      Box box = read_box(row, kind, size);
      const bool is_gone = !(sides[i] > 0 && box.shorter_side() > 0);
      for (const Edit& edit : move->edits) {
        box = mapped(box, map_of(edit, size));
        size = size_after(edit, size);
      }
      box = clipped(box, size);
      sides[i] = is_gone ? 0 : box.shorter_side();
      std::ranges::copy(row_of_box(box, kind, size), row.begin());
    }
    numbers.round();
    moved = true;
  }

  MovedBoxes result = {numbers.result(), {}};
  for (size_t i = 0; i < sides.size(); ++i) {
    const bool large_enough = sides[i] > 0 && sides[i] + kRoundingError >= kind.min_size;
    if (large_enough || !moved || kind.min_size == 0) result.kept.push_back(i);
  }
  return result;
}

}  // namespace feedline
