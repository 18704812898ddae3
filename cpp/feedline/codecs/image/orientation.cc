#include "feedline/codecs/image/orientation.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace feedline {
namespace {

// The value of the tag in the first directory, or 0 if it is not there.
uint64_t orientation_tag(std::string_view tiff) {
  constexpr uint64_t kTag = 0x112;
  constexpr uint64_t kLongType = 4;
  constexpr size_t kEntryBytes = 12;
  constexpr std::string_view kPrefix("Exif\0\0", 6);
  if (tiff.starts_with(kPrefix)) tiff.remove_prefix(kPrefix.size());
  const bool big_endian = tiff.starts_with("MM");
  if (!big_endian && !tiff.starts_with("II")) return 0;
  const auto number = [&](size_t at, size_t bytes) {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes && at + bytes <= tiff.size(); ++i) {
      value = value << 8 | static_cast<uint8_t>(tiff[at + (big_endian ? i : bytes - 1 - i)]);
    }
    return value;
  };
  const size_t directory = number(4, 4);
  for (size_t i = 0, entries = number(directory, 2); i < entries; ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (number(entry, 2) != kTag) continue;
    return number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
  }
  return 0;
}

// The digit of the attribute or the element, or 0 if there is neither.
uint64_t orientation_in_xmp(std::string_view xmp) {
  constexpr std::string_view kName = "tiff:Orientation";
  const size_t name = xmp.find(kName);
  if (name == std::string_view::npos) return 0;
  const size_t digit = xmp.find_first_not_of("=\"'> \t\r\n", name + kName.size());
  return digit < xmp.size() && xmp[digit] >= '0' && xmp[digit] <= '8' ? xmp[digit] - '0' : 0;
}

// Sets pixel (y, x) from `origin + y * down + x * across`. It goes by bands of columns, so that a
// transposed source stays in the cache. `kBytes` is the size of a pixel, or 0 for any size.
template <size_t kBytes>
void copy_stepping(const char* origin, int64_t down, int64_t across, const Pixels& to) {
  constexpr int64_t kBand = 64;
  const size_t bytes = kBytes != 0 ? kBytes : to.pixel_bytes();
  for (int64_t left = 0; left < to.size.width; left += kBand) {
    const int64_t right = std::min(left + kBand, to.size.width);
    for (int64_t y = 0; y < to.size.height; ++y) {
      char* const row = to.row(y);
      for (int64_t x = left; x < right; ++x) {
        std::memcpy(row + x * bytes, origin + y * down + x * across, bytes);
      }
    }
  }
}

}  // namespace

Orientation Orientation::of(std::string_view exif, std::string_view xmp) {
  uint64_t tag = orientation_tag(exif);
  if (tag == 0) tag = orientation_in_xmp(xmp);
  return {.transpose = tag >= 5 && tag <= 8,
          .mirror = tag == 2 || tag == 3 || tag == 6 || tag == 7,
          .flip = tag == 3 || tag == 4 || tag == 7 || tag == 8};
}

Rect Orientation::stored_rect(Rect rect, Size upright) const {
  if (mirror) rect.left = upright.width - rect.right();
  if (flip) rect.top = upright.height - rect.bottom();
  return transpose ? Rect{rect.left, rect.top, rect.width, rect.height} : rect;
}

Array turn_upright(const Pixels& stored, Orientation orientation, const Allocate& allocate) {
  const Size size = orientation.upright_size(stored.size);
  Array upright = allocate(stored.dtype, {size.height, size.width, stored.channels});
  const Rect corner = orientation.stored_rect({0, 0, 1, 1}, size);
  int64_t down = stored.stride;
  int64_t across = stored.pixel_bytes();
  if (orientation.transpose) std::swap(down, across);
  with_pixel_bytes(stored, [&]<size_t kBytes>() {
    copy_stepping<kBytes>(stored.part(corner).data, orientation.flip ? -down : down,
                          orientation.mirror ? -across : across, Pixels::all_of(upright));
  });
  return upright;
}

}  // namespace feedline
