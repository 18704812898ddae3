#include "feedline/codecs/sound/reader.h"

#include "feedline/codecs/sound/file_bytes.h"
#include "feedline/codecs/sound/pcm.h"

namespace feedline::sound {
namespace {

class PcmReader final : public Reader {
 public:
  explicit PcmReader(const Pcm& pcm) : pcm_(pcm) {}

  const Info& info() const override { return pcm_.info; }
  Array read(Range range) override { return pcm_.read(range); }

 private:
  Pcm pcm_;
};

// For a file whose length its framing gave. Only reading needs the library.
class FramedReader final : public Reader {
 public:
  FramedReader(Framed framed, const FindSndfile& find) : framed_(std::move(framed)), find_(find) {}

  const Info& info() const override { return framed_.info; }
  Array read(Range range) override {
    if (range.size() == 0) return {DType::kFloat32, {0, info().channels}};
    Sndfile file(find_, info().format, framed_.file);
    if (file.info().channels != info().channels || file.info().rate != info().rate)
      fail_as_damaged(info().format, "its frames disagree on the rate or the channels");
    return file.read(range, framed_.seeks_exactly);
  }

 private:
  Framed framed_;
  const FindSndfile& find_;
};

// For a file whose length the library finds.
class LibraryReader final : public Reader {
 public:
  LibraryReader(std::string_view format, std::string_view file, const FindSndfile& find)
      : mended_{.body = file}, file_(find, format, mended_) {
    check_rate_and_channels(info().rate, info().channels);
    if (info().length < 0 || info().length == INT64_MAX)
      fail_as_damaged(format, "its end cannot be found");
  }

  const Info& info() const override { return file_.info(); }
  Array read(Range range) override { return file_.read(range, false); }

 private:
  MendedFile mended_;
  Sndfile file_;
};

class DecodedReader final : public Reader {
 public:
  explicit DecodedReader(Sound sound) : samples_(std::move(sound.samples)) {
    if (samples_.dtype() != DType::kFloat32 || samples_.rank() != 2)
      reject("the decoder gave ", samples_.dtype(), " samples of shape ", samples_.shape());
    info_ = {"", sound.rate, samples_.shape()[1], samples_.shape()[0]};
    check_rate_and_channels(info_.rate, info_.channels);
  }

  const Info& info() const override { return info_; }
  Array read(Range range) override { return samples_.rows(range.begin, range.end); }

 private:
  Array samples_;
  Info info_;
};

}  // namespace

std::unique_ptr<Reader> open_sound(std::string_view file, const FindSndfile& find_sndfile) {
  constexpr size_t kMostJunk = 1 << 16;
  refuse_image(file, "sound");
  bool is_tagged = false;
  for (size_t size = 0; (size = leading_tag_size(file)) > 0; is_tagged = true) {
    if (size >= file.size()) fail_as_cut("sound", "it has only an ID3 tag");
    file.remove_prefix(size);
  }
  if (is_wav(file)) {
    if (const auto pcm = parse_wav(file)) return std::make_unique<PcmReader>(*pcm);
    const auto frames = mp3_in_wav(file);  // whose length the library would only guess
    if (!frames) return std::make_unique<LibraryReader>("WAV", file, find_sndfile);
    file = *frames;
  }
  if (is_sphere(file)) {
    const auto pcm = parse_sphere(file);
    return pcm ? std::make_unique<PcmReader>(*pcm) : nullptr;
  }
  if (file.starts_with("fLaC"))
    return std::make_unique<FramedReader>(parse_flac(file), find_sndfile);
  if (file.starts_with("OggS")) {
    const auto format = parse_ogg(file);
    return format ? std::make_unique<LibraryReader>(*format, file, find_sndfile) : nullptr;
  }
  // Frames after any other start may be those of a video's sound.
  const bool is_padded = is_tagged || file.find_first_not_of('\0') >= 8;
  auto mp3 = parse_mp3(file, is_padded ? kMostJunk : 0);
  return mp3 ? std::make_unique<FramedReader>(std::move(*mp3), find_sndfile) : nullptr;
}

std::unique_ptr<Reader> reader_of(Sound decoded) {
  return std::make_unique<DecodedReader>(std::move(decoded));
}

}  // namespace feedline::sound
