#include "feedline/ops/videos/decode_video.h"

#include "feedline/base/wait.h"
#include "feedline/codecs/image/scratch.h"
#include "feedline/ops/bytes/bytes.h"

namespace feedline {
namespace {

// The frames of `numbers`, upright and in RGB. One that is repeated is decoded once.
class ChosenFrames {
 public:
  ChosenFrames(std::unique_ptr<VideoDecoder> decoder, std::vector<int64_t> numbers)
      : decoder_(std::move(decoder)), numbers_(std::move(numbers)) {
    std::vector<int64_t> distinct;
    std::ranges::unique_copy(numbers_, std::back_inserter(distinct));
    decoder_->choose(distinct);
    frame_ = decoder_->next();
    stored_size_ = frame_.size;
    turn_ = decoder_->orientation();
  }

  int64_t count() const { return std::ssize(numbers_); }
  Size size() const { return turn_.upright_size(stored_size_); }

  Pixels read_next(const Rect& rect) {
    Interrupt::check();
    if (given_ > 0 && numbers_[given_] != numbers_[given_ - 1]) frame_ = decoder_->next();
    if (frame_.size != stored_size_) {
      reject("the video changes its size: frame ", numbers_.front(), " has ", stored_size_,
             " pixels, and frame ", numbers_[given_], " has ", frame_.size);
    }
    ++given_;
    const Rect part = turn_.stored_rect(rect, size());
    Pixels stored = Pixels::all_of(scratch_array(DType::kUint8, {part.height, part.width, 3}));
    convert_to_rgb(frame_, part, stored);
    return turn_.is_upright() ? stored : Pixels::all_of(turn_upright(stored, turn_, scratch_array));
  }

 private:
  std::unique_ptr<VideoDecoder> decoder_;
  std::vector<int64_t> numbers_;
  size_t given_ = 0;
  VideoFrame frame_;
  Size stored_size_;
  Orientation turn_;
};

}  // namespace

std::shared_ptr<const DecodeVideo> DecodeVideo::behind(OpPtr read_file) const {
  auto fused = std::make_shared<DecodeVideo>(*this);
  fused->read_file_ = std::move(read_file);
  return fused;
}

MediaFile DecodeVideo::open(const Value& input, OpCall& call) const {
  if (!read_file_) return MediaFile(media_bytes_in(input));
  // Masks that are named beside the video are read whole.
  if (Trail* trail = trail_of(call)) trail->events.emplace_back(Trail::Load{read_file_.get()});
  return open_media_file(*read_file_, input);
}

void DecodeVideo::edit(Picture& picture) const {
  Random random = is_random() ? picture.call().random.split() : Random();
  MediaFile file = open(picture.value(), picture.call());
  refuse_image(file.at(0, 12), "video");
  auto decoder = codec_->open_video(std::move(file));
  std::vector<int64_t> numbers = frames_.numbers(decoder->count_frames(), random);
  const auto frames = std::make_shared<ChosenFrames>(std::move(decoder), std::move(numbers));
  picture.replace(Canvas(
      Clip{frames->count(), frames->size(), std::bind_front(&ChosenFrames::read_next, frames)}));
  if (Trail* trail = trail_of(picture.call()))
    trail->events.emplace_back(Trail::Move{ImageLayout::of(picture.shape()), {}});
}

}  // namespace feedline
