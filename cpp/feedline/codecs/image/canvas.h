// An image whose crops, resize and flip are noted first and carried out together.
#pragma once

#include <optional>
#include <variant>

#include "feedline/codecs/image/jpeg.h"
#include "feedline/codecs/image/resize.h"

namespace feedline {

// Rendering gives the very bytes that doing each edit in turn would, but computes, and decodes,
// only the pixels that the result depends on. An edit that cannot be folded into those before it
// has them rendered first.
class Canvas {
 public:
  // [height, width], or [..., height, width, channels] with every frame edited alike.
  explicit Canvas(Array image);
  // With `draft` the decoder may shrink the image ahead of a resize, which does change the pixels.
  Canvas(Jpeg jpeg, bool draft);

  Size size() const { return window_.size(); }

  // What lies outside the image comes out as zeros.
  void crop(const Rect& rect);
  void resize(Size size, Interpolation interpolation);
  // Left to right.
  void flip() { mirror_ = !mirror_; }

  // Call it once.
  Array render(const Allocate& allocate);

 private:
  void crop_inside(Rect rect);
  void crop_with_padding(const Rect& rect);
  void shrink_in_decoder(Jpeg& jpeg);
  bool only_crops() const { return !mirror_ && resized_ == region_.size(); }

  // The result is `region_` of the source, resized to `resized_`, cut to `window_`, then mirrored.
  std::variant<Array, Jpeg> source_;
  Rect region_;
  Size resized_;
  Rect window_;
  Interpolation interpolation_ = Interpolation::kNearest;
  bool mirror_ = false;
  bool draft_ = false;
};

}  // namespace feedline
