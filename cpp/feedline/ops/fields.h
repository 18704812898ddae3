// Applies an op to the images of an element, and takes its other fields through their geometry.
#pragma once

#include <string>
#include <vector>

#include "feedline/ops/followers/followers.h"
#include "feedline/ops/op.h"

namespace feedline {

// Key paths into an element; "" is the element itself. No key comes twice.
struct Fields {
  // Every key that `apply_to_fields` reads or writes.
  std::vector<std::string> all_keys() const;

  // The op is applied to each of these, with the same draws. There is at least one.
  std::vector<std::string> keys;
  // These never meet the op. They go through the geometry that it gave the first of `keys`.
  std::vector<Follower> followers = {};
  // The op takes one image or clip. Given a list of images of unequal sizes, it takes each in turn.
  bool are_images = false;
};

// Replaces the fields of `element` with the results, and moves `random` on as one application of
// `op` does. If there is a `destination`, results for `keys` may be written to arrays
// from it. Errors name the key at fault, and leave `element` partly changed.
void apply_to_fields(const Op& op, const Fields& fields, Value& element, Random& random,
                     const Destination* destination = nullptr);

}  // namespace feedline
