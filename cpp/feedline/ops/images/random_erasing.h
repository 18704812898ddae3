// The op that paints over a random rectangle, with torchvision's distributions.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "feedline/codecs/image/pixels.h"
#include "feedline/ops/draws.h"
#include "feedline/ops/op.h"

namespace feedline {

// Visible so that fusion can recognise it.
class RandomErasing final : public Op {
 public:
  struct Options {
    double probability;
    Interval scale;                            // of the rectangle's share of the area
    Interval ratio;                            // of its height over its width; positive
    std::optional<std::vector<double>> value;  // as for `Fill`; or none for normal noise
  };

  explicit RandomErasing(Options options) : options_(std::move(options)) {}

  Value apply(const Value& input, OpCall& call) const override;
  bool is_random() const override { return true; }

  // Erases in `result`, which the caller made from an image of `shape`. If `planar`, its channels
  // lie ahead of its rows. `random` is the one split of the call's generator.
  void erase(const Array& result, const Shape& shape, bool planar, Random random) const;

 private:
  std::optional<Rect> draw_region(Size image, Random& random) const;

  Options options_;
};

}  // namespace feedline
