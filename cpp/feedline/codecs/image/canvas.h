// An image whose crops, resize and flips are noted first and carried out together.
#pragma once

#include <optional>
#include <variant>

#include "feedline/codecs/image/clip.h"
#include "feedline/codecs/image/frames.h"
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
  explicit Canvas(Clip clip);

  Size size() const { return window_.size(); }
  // Those of the result.
  DType dtype() const;
  Shape shape() const;

  // What lies outside the image comes out as `fill`.
  void crop(const Rect& rect, Fill fill);
  void resize(Size size, Interpolation interpolation);
  // Left to right.
  void mirror() { mirror_ = !mirror_; }
  // Top to bottom.
  void flip() { flip_ = !flip_; }

  // Call one of these, once. `pixels` gives scratch memory, or the source if no edit changed it.
  Array render(const Allocate& allocate);
  Array pixels();

 private:
  void crop_inside(Rect rect);
  void crop_with_padding(const Rect& rect, Fill fill);
  void shrink_in_decoder(Jpeg& jpeg);
  bool only_crops() const { return !mirror_ && !flip_ && resized_ == region_.size(); }

  // The result is `region_` of the source, resized to `resized_`, cut to `window_`, then flipped.
  std::variant<Array, Jpeg, Clip> source_;
  Rect region_;
  Size resized_;
  Rect window_;
  Interpolation interpolation_ = Interpolation::kNearest;
  bool mirror_ = false;
  bool flip_ = false;
  bool draft_ = false;
};

}  // namespace feedline
