#include "feedline/codecs/media/video_frame.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "feedline/codecs/image/vectorized.h"

namespace feedline {
namespace {

constexpr int kFractionBits = 20;

// The shares of red and of blue in luma.
std::pair<double, double> luma_shares(int matrix) {
  if (matrix == 1) return {0.2126, 0.0722};                  // BT.709
  if (matrix == 4) return {0.30, 0.11};                      // FCC
  if (matrix == 7) return {0.212, 0.087};                    // SMPTE 240M
  if (matrix == 9 || matrix == 10) return {0.2627, 0.0593};  // BT.2020
  return {0.299, 0.114};
}

// From samples to levels of RGB, in fixed point.
struct ColorWeights {
  explicit ColorWeights(const VideoFrame& frame)
      : top((1 << frame.bits) - 1),
        black(frame.is_full_range ? 0 : 16 << (frame.bits - 8)),
        neutral(128 << (frame.bits - 8)) {
    const auto fixed = [&](double weight, int limited_range) {
      const int range = frame.is_full_range ? top : limited_range << (frame.bits - 8);
      return static_cast<int32_t>(std::lround(weight * 255 * (1 << kFractionBits) / range));
    };
    const auto [red, blue] = luma_shares(frame.matrix);
    const double green = 1 - red - blue;
    luma = fixed(1, 219);
    red_of_v = fixed(2 * (1 - red), 224);
    green_of_u = fixed(-2 * blue * (1 - blue) / green, 224);
    green_of_v = fixed(-2 * red * (1 - red) / green, 224);
    blue_of_u = fixed(2 * (1 - blue), 224);
  }

  int32_t top, black, neutral;
  int32_t luma, red_of_v, green_of_u, green_of_v, blue_of_u;
};

template <class Sample>
void convert_row(const Sample* __restrict y, const Sample* __restrict u, const Sample* __restrict v,
                 ColorWeights weights, int64_t width, uint8_t* __restrict to) {
  // Raw video may set the bits above those of a sample, which would overflow.
  const auto read = [&](int32_t sample) {
    return sizeof(Sample) == 1 ? sample : std::min(sample, weights.top);
  };
  const auto level = [](int32_t sum) {
    return static_cast<uint8_t>(std::min(std::max(sum >> kFractionBits, 0), 255));
  };
  for (int64_t x = 0; x < width; ++x) {
    const int32_t gray = (read(y[x]) - weights.black) * weights.luma + (1 << (kFractionBits - 1));
    const int32_t blue = read(u[x]) - weights.neutral;
    const int32_t red = read(v[x]) - weights.neutral;
    to[3 * x] = level(gray + red * weights.red_of_v);
    to[3 * x + 1] = level(gray + blue * weights.green_of_u + red * weights.green_of_v);
    to[3 * x + 2] = level(gray + blue * weights.blue_of_u);
  }
}

template <class Sample>
const Sample* row_of(const VideoFrame::Plane& plane, int64_t y) {
  return reinterpret_cast<const Sample*>(plane.data + y * plane.stride);
}

template <class Sample>
void repeat_each(const Sample* __restrict from, int64_t count, int times, Sample* __restrict to) {
  if (times == 2) {
    for (int64_t i = 0; i < count; ++i) to[2 * i] = to[2 * i + 1] = from[i];
  } else {
    for (int64_t i = 0; i < count * times; ++i) to[i] = from[times == 1 ? i : i / times];
  }
}

template <class Sample>
void convert_planes(const VideoFrame& frame, const Rect& rect, const Pixels& to) {
  const ColorWeights weights(frame);
  const int shift = frame.chroma_columns_log2;
  const int64_t first = rect.left >> shift;
  const int64_t count = ((rect.right() - 1) >> shift) + 1 - first;
  const int64_t ahead = rect.left - (first << shift);
  std::vector<Sample> u(count << shift, static_cast<Sample>(weights.neutral));
  std::vector<Sample> v = u;
  int64_t chroma_row = -1;
  for (int64_t y = rect.top; y < rect.bottom(); ++y) {
    if (frame.layout == VideoFrame::Layout::kYuv && y >> frame.chroma_rows_log2 != chroma_row) {
      chroma_row = y >> frame.chroma_rows_log2;
      repeat_each(row_of<Sample>(frame.planes[1], chroma_row) + first, count, 1 << shift, u.data());
      repeat_each(row_of<Sample>(frame.planes[2], chroma_row) + first, count, 1 << shift, v.data());
    }
    vectorized([luma = row_of<Sample>(frame.planes[0], y) + rect.left, blue = u.data() + ahead,
                red = v.data() + ahead, weights, width = rect.width,
                row = to.row<uint8_t>(y - rect.top)] {
      convert_row(luma, blue, red, weights, width, row);
    });
  }
}

}  // namespace

void convert_to_rgb(const VideoFrame& frame, const Rect& rect, const Pixels& to) {
  if (frame.layout != VideoFrame::Layout::kRgb) {
    return frame.bits == 8 ? convert_planes<uint8_t>(frame, rect, to)
                           : convert_planes<uint16_t>(frame, rect, to);
  }
  for (int64_t y = 0; y < rect.height; ++y) {
    std::memcpy(to.row(y), row_of<char>(frame.planes[0], rect.top + y) + 3 * rect.left,
                3 * rect.width);
  }
}

}  // namespace feedline
