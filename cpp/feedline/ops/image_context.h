// What the ops that handle images know of the other fields of an element.
#pragma once

#include "feedline/ops/op.h"
#include "feedline/ops/trail.h"

namespace feedline {

// A call without one is for an image that stands alone.
struct ImageContext {
  // The value is a mask: decode it as stored, sample it nearest, and leave its "colours" alone.
  bool is_mask = false;
  // If other fields follow the value, ops note here what they do to its geometry.
  Trail* trail = nullptr;
};

inline bool is_for_mask(const OpCall& call) { return call.image != nullptr && call.image->is_mask; }

// Null if nothing follows the value.
inline Trail* trail_of(const OpCall& call) {
  return call.image != nullptr ? call.image->trail : nullptr;
}

}  // namespace feedline
