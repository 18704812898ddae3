// What a sound file holds, and the limits on that.
#pragma once

#include <cstdint>
#include <string_view>

#include "feedline/base/error.h"

namespace feedline::sound {

inline constexpr int64_t kLeastRate = 1'000;
inline constexpr int64_t kMostRate = 768'000;
inline constexpr int64_t kMostChannels = 64;
inline constexpr int64_t kMostSamples = int64_t{1} << 30;  // of all channels together

struct Info {
  double seconds() const { return static_cast<double>(length) / static_cast<double>(rate); }

  std::string_view format;
  int64_t rate = 0;
  int64_t channels = 0;
  int64_t length = 0;  // the samples of one channel
};

// Samples `begin` to `end`, of each channel.
struct Range {
  int64_t size() const { return end - begin; }

  int64_t begin = 0;
  int64_t end = 0;
};

inline void check_rate_and_channels(int64_t rate, int64_t channels) {
  if (rate < kLeastRate || rate > kMostRate)
    reject("the sound has a rate of ", rate, " Hz, outside ", kLeastRate, " to ", kMostRate);
  if (channels < 1 || channels > kMostChannels)
    reject("the sound has ", channels, " channels, outside 1 to ", kMostChannels);
}

inline void check_size(int64_t length, int64_t channels) {
  if (length <= kMostSamples / channels) return;
  reject("the sound is too long: ", length, " samples in each of ", channels,
         " channels, where the limit is ", kMostSamples, " in all");
}

template <class... Parts>
[[noreturn]] void fail_as_cut(std::string_view format, const Parts&... how) {
  fail(Code::kDataLoss, "the ", format, " file is cut short: ", how...);
}

template <class... Parts>
[[noreturn]] void fail_as_damaged(std::string_view format, const Parts&... how) {
  fail(Code::kDataLoss, "the ", format, " file is damaged: ", how...);
}

}  // namespace feedline::sound
