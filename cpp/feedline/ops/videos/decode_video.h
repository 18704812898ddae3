// The op that turns a video file into frames.
#pragma once

#include "feedline/codecs/media/container.h"
#include "feedline/ops/images/image_op.h"
#include "feedline/ops/videos/frame_choice.h"

namespace feedline {

// From a file's bytes, or a dict that has them at "bytes", to uint8 [T, height, width, 3].
class DecodeVideo final : public ImageOp {
 public:
  DecodeVideo(FrameChoice frames, std::shared_ptr<const ContainerCodec> codec)
      : frames_(frames), codec_(std::move(codec)) {}

  // Does what `read_file` and then this op would, but reads only what it needs.
  std::shared_ptr<const DecodeVideo> behind(OpPtr read_file) const;

  bool is_random() const override { return frames_.kind == FrameChoice::kRandomClip; }

  // Decodes the first frame. The ops after it say which part of each they need.
  void edit(Picture& picture) const override;

 private:
  MediaFile open(const Value& input, OpCall& call) const;

  FrameChoice frames_;
  std::shared_ptr<const ContainerCodec> codec_;
  OpPtr read_file_;
};

}  // namespace feedline
