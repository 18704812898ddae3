// The decoder of the media files that the core does not know: video, AAC, and a video's sound.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "feedline/codecs/image/orientation.h"
#include "feedline/codecs/media/media_file.h"
#include "feedline/codecs/media/video_frame.h"
#include "feedline/value/array.h"

namespace feedline {

inline constexpr int64_t kMostVideoFrames = int64_t{1} << 22;
inline constexpr int64_t kMostFramePixels = int64_t{1} << 26;

struct Sound {
  Array samples;     // float32 [T, channels]
  int64_t rate = 0;  // in Hz
};

// An open video, for the thread that opened it. Its memory is charged to that thread's task.
class VideoDecoder {
 public:
  virtual ~VideoDecoder() = default;

  // How many frames a player shows. There is at least one.
  virtual int64_t count_frames() = 0;
  // Says which of them `next` is to give, by rising numbers. Call it once.
  virtual void choose(const std::vector<int64_t>& numbers) = 0;
  // The frame lasts until the next call.
  virtual VideoFrame next() = 0;
  // Known once `next` has been called.
  virtual Orientation orientation() const = 0;
};

// Safe on any number of threads. A file that it cannot read, or that is cut short, is an `Error`.
class ContainerCodec {
 public:
  virtual ~ContainerCodec() = default;

  virtual Sound decode_sound(MediaFile file) const = 0;
  // In seconds, of a sound or a video, without decoding it.
  virtual double duration(MediaFile file) const = 0;
  virtual std::unique_ptr<VideoDecoder> open_video(MediaFile file) const = 0;
};

}  // namespace feedline
