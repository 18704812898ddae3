// The kinds of field that follow an image through its geometry.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "feedline/value/value.h"

namespace feedline {

struct Trail;

// Labels for pixels: [height, width], or the image's axes with channels of its own.
struct Mask {
  double fill = 0;
  bool instances = false;  // it is [n, height, width]
};

// [n, 4]. Integers come out as float32.
struct Boxes {
  enum class Format : uint8_t { kXyxy, kXywh, kCxcywh, kYxyx };

  Format format = Format::kXyxy;
  bool normalized = false;                // in shares of the image's sides, not in pixels
  std::vector<std::string> per_box = {};  // keys whose rows are dropped with the boxes
  double min_size = 1;                    // in pixels
};

// [..., k, 2] of x and y, or [..., k, 3] with a visibility. Integers come out as float32.
struct Keypoints {
  std::vector<std::pair<int64_t, int64_t>> flip_pairs = {};  // indices that a flip exchanges
};

struct Follower {
  std::string key;
  std::variant<Mask, Boxes, Keypoints> kind;
};

struct FollowedKey {
  std::string key;
  bool per_box;  // rows may be dropped from it
};

// The followers' own keys and their `per_box` keys, each once.
std::vector<FollowedKey> followed_keys(std::span<const Follower> followers);

// Takes the followers in `element` along `trail`. Where it branches into views, each of them, and
// each of their `per_box` keys, becomes a dict of the same views.
void follow(const Trail& trail, std::span<const Follower> followers, Value& element);

}  // namespace feedline
