// JPEG files, whole or in part, through libjpeg-turbo.
#pragma once

#include <memory>
#include <string_view>

#include "feedline/codecs/image/channels.h"
#include "feedline/codecs/image/orientation.h"

namespace feedline {

inline bool is_jpeg(std::string_view file) { return file.starts_with("\xff\xd8\xff"); }

// A JPEG whose header has been read. Its pixels can be read once, by either method.
class Jpeg {
 public:
  struct Options {
    bool orient = false;     // sizes, regions and pixels are those of the upright image
    bool truncated = false;  // a file that is cut short gives the pixels that it has
  };

  // `file` must outlive this object.
  Jpeg(std::string_view file, const PixelFormat& format, Options options);
  Jpeg(std::string_view file, const PixelFormat& format) : Jpeg(file, format, Options()) {}
  Jpeg(Jpeg&&) noexcept;
  Jpeg& operator=(Jpeg&&) noexcept;
  ~Jpeg();

  Size size() const;
  DType dtype() const { return format_.dtype.value_or(DType::kUint8); }
  Shape shape() const;

  // Makes the decoder shrink the image by 2, 4 or 8. Sizes are rounded up.
  void shrink(int factor);

  // [height, width, channels].
  Array read_all(const Allocate& allocate);

  // The same pixels as `region` of the whole, in scratch memory. The rows below it are not decoded,
  // so damage there goes unseen; a file that is cut short is refused all the same.
  Pixels read(const Rect& region);

 private:
  class Decoder;

  Pixels read_stored(const Rect& region);

  Buffer mended_;  // what the decoder reads in place of a cut file
  std::unique_ptr<Decoder> decoder_;
  PixelFormat format_;
  Orientation orientation_;
};

}  // namespace feedline
