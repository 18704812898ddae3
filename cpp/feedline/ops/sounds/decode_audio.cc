// The ops that take a sound file: `DecodeAudio` and `Duration`.
#include "feedline/codecs/media/container_framing.h"
#include "feedline/codecs/sound/resample.h"
#include "feedline/ops/bytes/bytes.h"
#include "feedline/ops/sounds/sounds.h"
#include "feedline/ops/sounds/time_ops.h"

namespace feedline {
namespace {

// [T, channels] to [T, 1].
Array mean_of_channels(const Array& samples) {
  const int64_t channels = samples.shape()[1];
  Array mono(DType::kFloat32, {samples.shape()[0], 1});
  const float* from = samples.data<float>();
  for (float& mean : mono.items<float>()) {
    float sum = *from++;
    for (int64_t channel = 1; channel < channels; ++channel) sum += *from++;
    mean = sum / static_cast<float>(channels);
  }
  return mono;
}

// [T, 1] to [T, channels].
Array in_each_channel(const Array& mono, int64_t channels) {
  Array samples(DType::kFloat32, {mono.shape()[0], channels});
  float* to = samples.data<float>();
  for (const float sample : mono.items<float>()) to = std::fill_n(to, channels, sample);
  return samples;
}

// Takes the first of `ops` if it is of that kind.
template <class Kind>
bool take_into(std::span<const OpPtr>& ops, std::shared_ptr<const Kind>& taken) {
  taken = ops.empty() ? nullptr : std::dynamic_pointer_cast<const Kind>(ops.front());
  if (taken) ops = ops.subspan(1);
  return taken != nullptr;
}

class DecodeAudio final : public Op {
 public:
  DecodeAudio(int64_t rate, int64_t channels, SoundCodecs codecs)
      : rate_(rate), channels_(channels), codecs_(std::move(codecs)) {}

  // Also does the ops at the front of `ops` that it can, and takes them.
  OpPtr with_followers(std::span<const OpPtr>& ops) const {
    auto fused = std::make_shared<DecodeAudio>(*this);
    take_into(ops, fused->speed_);
    take_into(ops, fused->slice_);
    return fused;
  }

  bool is_random() const override { return speed_ || slice_; }

  Value apply(const Value& input, OpCall& call) const override {
    const Bytes& file = media_bytes_in(input);
    auto reader = sound::open_sound(file.view(), codecs_.find_sndfile);
    if (!reader) reader = sound::reader_of(codecs_.containers->decode_sound(MediaFile(file)));
    const sound::Info info = reader->info();
    const int64_t channels = channels_for(info);
    sound::check_size(info.length, info.channels);

    const int64_t speed = speed_ ? speed_->draw(call) : RandomSpeed::kUnchanged;
    const sound::Resampling resampling(info.rate * speed,
                                       (rate_ != 0 ? rate_ : info.rate) * RandomSpeed::kUnchanged);
    const int64_t length = resampling.output_length(info.length);
    sound::check_size(length, channels);
    const sound::Range outputs = slice_ ? slice_->draw(call, length) : sound::Range{0, length};
    const sound::Range inputs = resampling.inputs_for(outputs, info.length);

    Array samples = reader->read(inputs);
    if (channels < info.channels) samples = mean_of_channels(samples);
    if (!resampling.changes_nothing()) {
      Array resampled(DType::kFloat32, {outputs.size(), samples.shape()[1]});
      resampling.run(samples, inputs.begin, outputs, resampled.data<float>());
      samples = std::move(resampled);
    }
    if (channels > info.channels) return in_each_channel(samples, channels);
    // A part of a container's sound would keep all of it alive.
    if (slice_) make_exclusive(samples);
    return channels == 1 ? samples.reshaped({outputs.size()}) : samples;
  }

 private:
  int64_t channels_for(const sound::Info& info) const {
    if (channels_ > 1 && info.channels > 1 && channels_ != info.channels) {
      reject("cannot make ", channels_, " channels of ", info.channels,
             "; ask for channels=1, or 0 for as stored");
    }
    return channels_ != 0 ? channels_ : info.channels;
  }

  int64_t rate_;
  int64_t channels_;
  SoundCodecs codecs_;
  std::shared_ptr<const RandomSpeed> speed_;
  std::shared_ptr<const RandomSlice> slice_;
};

class Duration final : public Op {
 public:
  explicit Duration(SoundCodecs codecs) : codecs_(std::move(codecs)) {}

  OpPtr behind(OpPtr read_file) const {
    auto fused = std::make_shared<Duration>(*this);
    fused->read_file_ = std::move(read_file);
    return fused;
  }

  Value apply(const Value& input, OpCall& call) const override {
    const double seconds = read_file_ ? of_named(input) : of(media_bytes_in(input));
    Array result = call.allocate_result(DType::kFloat64, {});
    *result.data<double>() = seconds;
    return result;
  }

 private:
  double of(const Bytes& file) const {
    const auto reader = sound::open_sound(file.view(), codecs_.find_sndfile);
    return reader ? reader->info().seconds() : codecs_.containers->duration(MediaFile(file));
  }

  double of_named(const Value& name) const {
    MediaFile file = open_media_file(*read_file_, name);
    if (!demuxer_of(file).empty()) return codecs_.containers->duration(std::move(file));
    OpCall call;
    return of(media_bytes_in(read_file_->apply(name, call)));
  }

  SoundCodecs codecs_;
  OpPtr read_file_;
};

}  // namespace

OpPtr make_decode_audio(int64_t rate, int64_t channels, SoundCodecs codecs) {
  return std::make_shared<DecodeAudio>(rate, channels, std::move(codecs));
}

OpPtr make_duration(SoundCodecs codecs) { return std::make_shared<Duration>(std::move(codecs)); }

OpPtr take_duration_behind(const OpPtr& read_file, std::span<const OpPtr>& ops) {
  std::shared_ptr<const Duration> duration;
  return take_into(ops, duration) ? duration->behind(read_file) : nullptr;
}

OpPtr take_sound_decoding(std::span<const OpPtr>& ops) {
  std::shared_ptr<const DecodeAudio> decode;
  if (!take_into(ops, decode)) return nullptr;
  if (decode->is_random()) return decode;  // it is fused already
  return decode->with_followers(ops);
}

}  // namespace feedline
