#include <algorithm>
#include <span>

#include "feedline/ops/followers/kinds.h"

namespace feedline {
namespace {

// One object's keypoints.
struct Skeleton {
  int64_t count() const { return std::ssize(numbers) / width; }
  std::span<double> operator[](int64_t point) const {
    return numbers.subspan(point * width, width);
  }

  std::span<double> numbers;
  int64_t width;  // 2, or 3 with a visibility
};

void edit_skeleton(const Skeleton& points, const Edit& edit, Size size, const Keypoints& kind) {
  Affine map = map_of(edit, size);
  if (const auto* flip = std::get_if<edit::Flip>(&edit)) {
    // As in torchvision, a flip takes a keypoint for the index of a pixel, and not for its corner.
    --(flip->vertical ? map.y0 : map.x0);
    for (const auto& [a, b] : kind.flip_pairs) std::ranges::swap_ranges(points[a], points[b]);
  }
  for (int64_t i = 0; i < points.count(); ++i) {
    const Point moved = map({points[i][0], points[i][1]});
    points[i][0] = moved.x;
    points[i][1] = moved.y;
  }
}

void move_skeleton(const Skeleton& points, const Trail::Move& move, const Keypoints& kind) {
  Size size = move.from.size;
  for (const Edit& edit : move.edits) {
    edit_skeleton(points, edit, size, kind);
    size = size_after(edit, size);
  }
  const auto within = [](double x, int64_t side) {
    return x >= 0 && x < static_cast<double>(side);
  };
  for (int64_t i = 0; i < points.count() && points.width == 3; ++i) {
    if (!within(points[i][0], size.width) || !within(points[i][1], size.height)) points[i][2] = 0;
  }
}

const Array& as_keypoints(const Value& value) {
  const auto* array = value.get<Array>();
  if (array != nullptr && array->dtype() != DType::kString) {
    const int64_t width = array->rank() < 2 ? 0 : array->shape()[array->rank() - 1];
    if (width == 2 || width == 3 || array->shape() == Shape{0}) return *array;
  }
  reject("Keypoints must be numbers of shape (..., k, 2) or (..., k, 3), got ", value);
}

}  // namespace

Array follow_keypoints(const Trail& trail, const Keypoints& kind, const Value& keypoints) {
  const Array& input = as_keypoints(keypoints);
  Coordinates numbers(input);
  if (input.size() == 0) return numbers.result();
  const int64_t count = input.shape()[input.rank() - 2];
  const int64_t width = input.shape()[input.rank() - 1];
  for (const auto& [a, b] : kind.flip_pairs) {
    if (std::max(a, b) >= count) {
      reject("flip_pairs names keypoint ", std::max(a, b), ", but there are only ", count);
    }
  }
  for (const auto& event : trail.events) {
    const auto* move = std::get_if<Trail::Move>(&event);
    if (move == nullptr) continue;
    for (size_t begin = 0; begin < input.size(); begin += count * width) {
      move_skeleton({numbers.items().subspan(begin, count * width), width}, *move, kind);
    }
    numbers.round();
  }
  return numbers.result();
}

}  // namespace feedline
