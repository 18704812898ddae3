// A frame as its decoder leaves it, and its conversion to RGB.
#pragma once

#include <array>

#include "feedline/codecs/image/pixels.h"

namespace feedline {

// A view of memory that the decoder owns.
struct VideoFrame {
  enum class Layout : uint8_t {
    kYuv,   // three planes
    kGray,  // one plane
    kRgb,   // one plane of interleaved bytes
  };

  struct Plane {
    const char* data = nullptr;
    int64_t stride = 0;  // in bytes; it may be negative
  };

  Layout layout = Layout::kYuv;
  Size size;
  std::array<Plane, 3> planes;
  int bits = 8;  // of a sample; 9 to 16 take two bytes
  // One chroma sample covers 2 to these powers of rows and of columns.
  int chroma_rows_log2 = 0;
  int chroma_columns_log2 = 0;
  int matrix = 0;  // as numbered in ITU-T H.273; one that is not known counts as BT.601
  bool is_full_range = false;
};

// Writes `rect` of the frame as uint8 RGB. Chroma is repeated, and the arithmetic is in integers,
// so a pixel is the same in any `rect` and on any CPU.
void convert_to_rgb(const VideoFrame& frame, const Rect& rect, const Pixels& to);

}  // namespace feedline
