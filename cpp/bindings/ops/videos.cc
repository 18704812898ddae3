// The ops on video. Python has checked the arguments.
#include <pybind11/native_enum.h>

#include "bindings/ops/lent_file.h"
#include "bindings/ops/ops.h"
#include "bindings/ops/pyav_codec.h"
#include "feedline/ops/videos/decode_video.h"

namespace feedline::bindings {

void bind_videos(py::module_& module) {
  module.attr("MOST_VIDEO_FRAMES") = kMostVideoFrames;
  module.attr("MOST_FRAME_PIXELS") = kMostFramePixels;
  LentFile::bind(module);
  py::native_enum<FrameChoice::Kind>(module, "FrameChoice", "enum.Enum")
      .value("all", FrameChoice::kAll)
      .value("random_clip", FrameChoice::kRandomClip)
      .value("even", FrameChoice::kEven)
      .finalize();
  module.def("decode_video", [](FrameChoice::Kind kind, int64_t count, int64_t stride) -> OpPtr {
    return std::make_shared<DecodeVideo>(FrameChoice{kind, count, stride}, pyav_codec());
  });
  module.def("demuxer_of", [](const py::bytes& start) {
    MediaFile file(Bytes::copy_of(std::string_view(start)));
    return demuxer_of(file);
  });
}

}  // namespace feedline::bindings
