// Which frames of a video are taken. Saved states depend on the draws: they must never change.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "feedline/base/random.h"

namespace feedline {

struct FrameChoice {
  enum Kind : uint8_t { kAll, kRandomClip, kEven };

  // Their numbers, which never fall, in a video of `total` frames.
  std::vector<int64_t> numbers(int64_t total, Random& random) const {
    std::vector<int64_t> chosen(kind == kAll ? total : count);
    const int64_t slack = std::max<int64_t>(total - 1 - (count - 1) * stride, 0);
    const auto start = kind == kRandomClip ? static_cast<int64_t>(random.below(slack + 1)) : 0;
    for (int64_t i = 0; i < std::ssize(chosen); ++i)
      chosen[i] = kind == kEven ? i * total / count : std::min(start + i * stride, total - 1);
    return chosen;
  }

  Kind kind = kAll;
  int64_t count = 1;
  int64_t stride = 1;
};

}  // namespace feedline
