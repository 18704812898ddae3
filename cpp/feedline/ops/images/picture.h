// An image on its way through a run of image ops.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "feedline/codecs/image/canvas.h"
#include "feedline/codecs/image/levels.h"
#include "feedline/ops/image_context.h"

namespace feedline {

// The pixels of `input`, which must be an array of numbers.
const Array& as_pixels(const Value& input);

// The same, but it also takes lists of equally long lists.
Array even_pixels(const Value& input);

// Work on a picture is put off for as long as that changes no byte of the result. So crops, resizes
// and flips share a canvas, look-up tables are composed, and whatever comes last writes straight to
// the call's destination. It also leaves the call's trail, and spares a mask all changes of colour.
class Picture {
 public:
  // Writes one contiguous frame from another of the same shape and dtype.
  using Painter = std::function<void(const Pixels& from, const Pixels& to)>;

  // `value` need not be pixels until they are asked for. `call` must outlive the picture.
  // A mask is padded with the label `mask_fill`.
  Picture(Value value, OpCall& call, double mask_fill = 0)
      : value_(std::move(value)), call_(call), mask_fill_(mask_fill) {}
  Picture(const Picture&) = delete;
  Picture& operator=(const Picture&) = delete;

  OpCall& call() const { return call_; }
  bool is_mask() const { return is_for_mask(call_); }

  // These reject anything but an image, and do none of the pending work.
  DType dtype() const;
  Shape shape() const;
  Size size() const { return ImageLayout::of(shape()).size; }

  // Whether `op` has colours to change here: a mask and an empty array have none. Rejects an image
  // unless it is uint8 or float32, and gray or RGB with or without alpha.
  bool has_colors(std::string_view op) const;

  // Makes the edits of one op. A mask is sampled nearest, and `fill` is not meant for it.
  void move(const std::vector<Edit>& edits, Fill fill = {});

  // Changes of colour, which do nothing to a mask. The table is for uint8, and spares alpha.
  void map_levels(const LevelTable& table);
  void paint(Painter painter);

  // The value so far, with the pending work done.
  const Value& value();
  // These put something made from `value()` in its place. A canvas may go on reading that value.
  void replace(Value value) { value_ = std::move(value); }
  void replace(Canvas canvas) { canvas_ = std::move(canvas); }

  // The result. Call it once.
  Value finish();

 private:
  bool has_painting() const { return levels_ || painter_; }
  Canvas& canvas();
  void make_edit(const Edit& edit, Fill fill);
  void settle(const Allocate& allocate);

  // The picture is `canvas_` if there is one and else `value_`, and then whichever is set of
  // `levels_` and `painter_`.
  Value value_;
  std::optional<Canvas> canvas_;
  std::optional<LevelTable> levels_;
  Painter painter_;
  OpCall& call_;
  double mask_fill_;
};

}  // namespace feedline
