#include "bindings/ops/pyav_codec.h"

#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/ops/lent_file.h"
#include "feedline/codecs/sound/info.h"

namespace feedline::bindings {
namespace {

// A function of a module of `feedline._media`. It needs the GIL.
py::object media_function(const char* module, const char* name) {
  return call(bridge("import_media"), module).attr(name);
}

// `rows` must hold `size` items of `item_bytes`.
VideoFrame::Plane plane_of(py::handle rows, Size size, int64_t item_bytes) {
  const auto stride = rows.attr("line_size").cast<int64_t>();
  const py::buffer_info memory = py::reinterpret_borrow<py::buffer>(rows).request();
  if (std::abs(stride) < size.width * item_bytes || memory.size < std::abs(stride) * size.height)
    reject("the decoder gave a plane that is too small for ", size, " samples");
  const int64_t first_row = stride < 0 ? -stride * (size.height - 1) : 0;
  return {static_cast<const char*>(memory.ptr) + first_row, stride};
}

// Of a `feedline._media.pixels.Frame`, which must outlive the result.
VideoFrame frame_of(const py::tuple& given) {
  using Layout = VideoFrame::Layout;
  const py::tuple planes = given[0];
  const auto [is_rgb, bits, rows_log2, columns_log2] =
      given[3].cast<std::tuple<bool, int, int, int>>();
  VideoFrame frame = {
      .layout = planes.size() >= 3 ? Layout::kYuv : (is_rgb ? Layout::kRgb : Layout::kGray),
      .size = {given[1].cast<int64_t>(), given[2].cast<int64_t>()},
      .planes = {},
      .bits = bits,
      .chroma_rows_log2 = rows_log2,
      .chroma_columns_log2 = columns_log2,
      .matrix = given[4].cast<int>(),
      .is_full_range = given[5].cast<bool>(),
  };
  const int64_t sample_bytes = bits > 8 ? 2 : 1;
  frame.planes[0] = plane_of(planes[0], frame.size, is_rgb ? 3 : sample_bytes);
  const Size chroma = {((frame.size.height - 1) >> rows_log2) + 1,
                       ((frame.size.width - 1) >> columns_log2) + 1};
  for (size_t i = 1; i < 3 && frame.layout == Layout::kYuv; ++i)
    frame.planes[i] = plane_of(planes[i], chroma, sample_bytes);
  return frame;
}

// It takes the GIL for each frame, and waits for memory only without it.
class PyavVideo final : public VideoDecoder {
 public:
  explicit PyavVideo(MediaFile file) : file_(std::make_shared<LentFile>(std::move(file))) {
    video_ = file_->in_python([&] { return share(call(media_function("video", "Video"), file_)); });
    const auto bytes = file_->in_python([&] { return invoke("working_bytes").cast<size_t>(); });
    trims_ = bytes >= kLeastTrimmed && TaskMemory::is_scarce(bytes);
    memory_.emplace(bytes);
  }

  // A container and its streams refer to each other, and would wait for the collector.
  ~PyavVideo() override {
    try {
      with_python([&] { invoke("close"); });
    } catch (const std::exception&) {
      return;  // the interpreter is exiting
    }
    video_.reset();
    if (trims_) trim_heaps();
  }

  int64_t count_frames() override {
    return file_->in_python([&] { return invoke("count_frames").cast<int64_t>(); });
  }

  void choose(const std::vector<int64_t>& numbers) override {
    file_->in_python([&] { return invoke("choose", numbers).is_none(); });
  }

  VideoFrame next() override {
    return file_->in_python([&] { return frame_of(invoke("next_frame")); });
  }

  Orientation orientation() const override {
    return file_->in_python([&] {
      const auto [transpose, mirror, flip] = invoke("orientation").cast<std::array<bool, 3>>();
      return Orientation{transpose, mirror, flip};
    });
  }

 private:
  static constexpr size_t kLeastTrimmed = 8 << 20;

  template <class... Args>
  py::object invoke(const char* method, const Args&... arguments) const {
    return call(py::handle(video_.get()).attr(method), arguments...);
  }

  std::shared_ptr<LentFile> file_;
  SharedObject video_;
  std::optional<LibraryMemory> memory_;
  bool trims_ = false;
};

class PyavCodec final : public ContainerCodec {
 public:
  // It comes in pieces, so that its memory counts and its limit holds as it grows.
  Sound decode_sound(MediaFile opened) const override {
    const auto file = std::make_shared<LentFile>(std::move(opened));
    const SharedObject pieces = file->in_python(
        [&] { return share(call(media_function("containers", "decode_sound"), file)); });
    const auto next_piece = [&]() -> std::optional<Sound> {
      const py::object piece = next_of(pieces.get());
      if (!piece) return std::nullopt;
      const py::tuple parts = piece;
      return Sound{from_python(parts[0], Form::kArrays).as_array(), parts[1].cast<int64_t>()};
    };
    std::vector<Sound> sounds;
    int64_t length = 0;
    while (std::optional<Sound> piece = file->in_python(next_piece)) {
      Interrupt::check();
      const Shape& shape = piece->samples.shape();
      sound::check_rate_and_channels(piece->rate, shape[1]);
      sound::check_size(length += shape[0], shape[1]);
      sounds.push_back(std::move(*piece));
    }
    if (sounds.empty()) reject("the file's sound has no samples");
    Sound whole = {{DType::kFloat32, {length, sounds[0].samples.shape()[1]}}, sounds[0].rate};
    auto* to = whole.samples.data<float>();
    for (const Sound& piece : sounds) {
      if (piece.rate != whole.rate || piece.samples.shape()[1] != whole.samples.shape()[1])
        reject("the sound changes its rate or its channels");
      to = std::ranges::copy(piece.samples.items<float>(), to).out;
    }
    return whole;
  }

  double duration(MediaFile opened) const override {
    const auto file = std::make_shared<LentFile>(std::move(opened));
    return file->in_python(
        [&] { return call(media_function("containers", "duration"), file).cast<double>(); });
  }

  std::unique_ptr<VideoDecoder> open_video(MediaFile file) const override {
    return std::make_unique<PyavVideo>(std::move(file));
  }
};

}  // namespace

std::shared_ptr<const ContainerCodec> pyav_codec() { return std::make_shared<PyavCodec>(); }

}  // namespace feedline::bindings
