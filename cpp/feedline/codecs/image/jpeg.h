// JPEG files, whole or in part, through libjpeg-turbo.
#pragma once

#include <memory>
#include <string_view>

#include "feedline/codecs/image/channels.h"

namespace feedline {

inline bool is_jpeg(std::string_view file) { return file.starts_with("\xff\xd8\xff"); }

// A JPEG whose header has been read. Its pixels can be read once, by either method.
class Jpeg {
 public:
  // `file` must outlive this object.
  Jpeg(std::string_view file, const PixelFormat& format);
  Jpeg(Jpeg&&) noexcept;
  Jpeg& operator=(Jpeg&&) noexcept;
  ~Jpeg();

  Size size() const;

  // Makes the decoder shrink the image by 2, 4 or 8. Sizes are rounded up.
  void shrink(int factor);

  // [height, width, channels].
  Array read_all(const Allocate& allocate);

  // The same pixels as `region` of the whole, in scratch memory. The rows below it are not decoded,
  // so damage there goes unseen; a file that is cut short is refused all the same.
  Pixels read(const Rect& region);

 private:
  class Decoder;

  std::unique_ptr<Decoder> decoder_;
  PixelFormat format_;
};

}  // namespace feedline
