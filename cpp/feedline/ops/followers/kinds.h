// How each kind of follower goes through the events of a trail. None looks at its branches.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "feedline/ops/followers/followers.h"
#include "feedline/ops/trail.h"

namespace feedline {

Value follow_mask(const Trail& trail, const Mask& kind, Value mask);

Array follow_keypoints(const Trail& trail, const Keypoints& kind, const Value& keypoints);

struct MovedBoxes {
  Array boxes;                 // all of them
  std::vector<uint64_t> kept;  // the rows that are still large enough
};
MovedBoxes follow_boxes(const Trail& trail, const Boxes& kind, const Value& boxes);

// Coordinates as float64, in memory of their own. They are worked on in that precision, and rounded
// to that of the result after each op, so that it makes no difference how ops are spread over maps.
class Coordinates {
 public:
  explicit Coordinates(const Array& numbers);

  std::span<double> items() const { return wide_.items<double>(); }
  void round();
  // float64 if the numbers were, and else float32.
  Array result() const;

 private:
  Array wide_;
  DType dtype_;
};

}  // namespace feedline
