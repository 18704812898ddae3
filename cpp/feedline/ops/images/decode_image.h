// The op that turns encoded images into pixels.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "feedline/ops/images/image_op.h"

namespace feedline {

// Decodes the formats that the core does not know. Safe on any number of threads.
class ImageCodec {
 public:
  virtual ~ImageCodec() = default;

  // [height, width, 1 to 4 channels] of uint8 or uint16, which `convert_pixels` is left to put in
  // `format`; or float32, with just the channels of `format`. It is turned upright if `orient`, and
  // never otherwise.
  virtual Array decode(std::string_view file, const PixelFormat& format, bool orient) const = 0;
};

// From bytes to [height, width, channels]; an array of strings keeps its axes ahead of those.
class DecodeImage final : public ImageOp {
 public:
  struct Options {
    PixelFormat format = {3, DType::kUint8};
    bool draft = false;
    bool orient = false;
    bool truncated = false;
    std::optional<Size> empty = {};  // of the zeros that stand for no bytes at all
    std::shared_ptr<const ImageCodec> other_formats = {};
  };

  explicit DecodeImage(Options options) : options_(std::move(options)) {}

  Value apply(const Value& input, OpCall& call) const override;

  // Leaves a JPEG undecoded, for the ops after it to say which part they need.
  void edit(Picture& picture) const override;

 private:
  PixelFormat format_for(bool is_mask) const { return is_mask ? PixelFormat() : options_.format; }
  Jpeg open_jpeg(std::string_view file, const PixelFormat& format) const;
  void leave_trail(const Shape& shape, const OpCall& call) const;
  Array decode(const Value& input, const PixelFormat& format, const Allocate& allocate) const;
  Array decode_one(std::string_view file, const PixelFormat& format,
                   const Allocate& allocate) const;
  Array decode_frames(const Array& files, const PixelFormat& format,
                      const Allocate& allocate) const;

  Options options_;
};

}  // namespace feedline
