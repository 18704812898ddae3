// The ops on sound. Samples are float32 [T] or [T, channels], and features are [T, bands].
#pragma once

#include <span>

#include "feedline/codecs/sound/reader.h"
#include "feedline/ops/op.h"

namespace feedline {

// The decoders that the host language supplies.
struct SoundCodecs {
  sound::FindSndfile find_sndfile;
  std::shared_ptr<const ContainerCodec> containers;
};

// These take a file's bytes, or a dict that has them at "bytes". 0 keeps the rate or the channels.
OpPtr make_decode_audio(int64_t rate, int64_t channels, SoundCodecs codecs);
OpPtr make_duration(SoundCodecs codecs);

// If `ops` begin with a `DecodeAudio`, takes it, a `RandomSpeed` after it and a `RandomSlice` after
// those, and gives one op for them. Else gives null.
OpPtr take_sound_decoding(std::span<const OpPtr>& ops);

// If `ops` begin with a `Duration`, takes it and gives one that also does `read_file`, and reads
// only what it needs of a video. Else gives null.
OpPtr take_duration_behind(const OpPtr& read_file, std::span<const OpPtr>& ops);

OpPtr make_random_speed(const std::vector<double>& factors);
OpPtr make_random_slice(int64_t length);

// Pads or trims the samples to `length`, if there is one.
OpPtr make_whisper_log_mel(int64_t bands, std::optional<int64_t> length);
OpPtr make_kaldi_log_mel(int64_t bands, bool snips_edges, double high_hertz);
// Without a `value`, masks get the mean.
OpPtr make_spec_augment(int64_t band_masks, int64_t bands, int64_t time_masks, int64_t frames,
                        std::optional<float> value);

template <class Offer>
void list_sound_ops(const Offer& offer) {
  offer("random_speed", make_random_speed);
  offer("random_slice", make_random_slice);
  offer("whisper_log_mel", make_whisper_log_mel);
  offer("kaldi_log_mel", make_kaldi_log_mel);
  offer("spec_augment", make_spec_augment);
}

}  // namespace feedline
