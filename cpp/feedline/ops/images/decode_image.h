// The op that turns encoded images into pixels.
#pragma once

#include "feedline/codecs/image/canvas.h"
#include "feedline/ops/op.h"

namespace feedline {

// Decodes the formats that the core does not know. Safe on any number of threads.
class ImageCodec {
 public:
  virtual ~ImageCodec() = default;

  // [height, width, 1 to 4 channels] of uint8 or uint16, which `convert_pixels` is left to put in
  // `format`.
  virtual Array decode(std::string_view file, const PixelFormat& format) const = 0;
};

// From bytes to [height, width, channels]; an array of strings keeps its axes ahead of those.
class DecodeImage final : public Op {
 public:
  struct Options {
    PixelFormat format = {3, DType::kUint8};
    bool draft = false;
    std::optional<Size> empty = {};  // of the zeros that stand for no bytes at all
    std::shared_ptr<const ImageCodec> other_formats = {};
  };

  explicit DecodeImage(Options options) : options_(std::move(options)) {}

  Value apply(const Value& input, OpCall& call) const override;

  // The same pixels, to be edited. A JPEG is left undecoded, so `input` must outlive the canvas.
  Canvas open(const Value& input, bool is_mask) const;

 private:
  PixelFormat format_for(bool is_mask) const { return is_mask ? PixelFormat() : options_.format; }
  Array decode(const Value& input, const PixelFormat& format, const Allocate& allocate) const;
  Array decode_one(std::string_view file, const PixelFormat& format,
                   const Allocate& allocate) const;
  Array decode_frames(const Array& files, const PixelFormat& format,
                      const Allocate& allocate) const;

  Options options_;
};

}  // namespace feedline
