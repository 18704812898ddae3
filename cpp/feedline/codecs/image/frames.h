// Arrays as images: [height, width], or [..., height, width, channels] for a stack of frames.
#pragma once

#include <span>

#include "feedline/codecs/image/pixels.h"

namespace feedline {

// How the axes of an array divide among frames, pixels and channels.
struct ImageLayout {
  // Rejects a shape of fewer than two axes, or without a pixel.
  static ImageLayout of(const Shape& shape);

  Shape frames;  // the axes ahead of the height
  Size size;
  int64_t channels;
};

// Rejects a shape such as [3, 224, 224], whose few channels come ahead of its height and width.
void require_channels_last(const Shape& shape);

// The shape of the same frames and channels at another size.
Shape with_size(Shape shape, Size size);

// A view as [frames, height, width, channels].
Array as_frames(const Array& image);

// Calls `visit(frame_of_from, frame_of_to)` with the `Pixels` of each pair of frames.
template <class Visit>
void for_each_frame(const Array& from, const Array& to, Visit visit) {
  const Array sources = as_frames(from);
  const Array results = as_frames(to);
  for (int64_t frame = 0; frame < sources.shape()[0]; ++frame) {
    visit(Pixels::all_of(sources.row(frame)), Pixels::all_of(results.row(frame)));
  }
}

// A colour for pixels that come from no part of the image: a number for each channel, one for all
// of them, or none for zeros.
using Fill = std::span<const double>;

// One pixel of that colour, as [channels]. Rejects numbers that an integer `dtype` cannot hold.
Array pixel_of(Fill fill, DType dtype, int64_t channels);

// Sets every pixel of `image` to `pixel`.
void fill_pixels(const Array& image, const Array& pixel);

}  // namespace feedline
