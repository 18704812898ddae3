// What ops did to an image's geometry, as data, so that masks, boxes and keypoints can follow.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "feedline/codecs/image/affine.h"
#include "feedline/codecs/image/frames.h"
#include "feedline/codecs/image/taps.h"

namespace feedline {

class Op;
class Transpose;

// The edits that every geometric op is made of.
namespace edit {

struct Crop {
  Rect rect;  // may reach outside the image
};

struct Resize {
  Size size;
  Interpolation interpolation;
};

struct Flip {
  bool vertical;
};

// Keeps the size.
struct Warp {
  Affine to_source;
  Interpolation interpolation;
};

}  // namespace edit

using Edit = std::variant<edit::Crop, edit::Resize, edit::Flip, edit::Warp>;

// The size that `edit` gives an image of the size `before`.
Size size_after(const Edit& edit, Size before);

// Where `edit` takes a place in an image of the size `before`.
Affine map_of(const Edit& edit, Size before);

// It points into the ops that left it, which must outlive it.
struct Trail {
  // An op read or decoded a file. A mask that is still a string goes through the same op.
  struct Load {
    const Op* op;
  };

  // One op's edits, with the parameters that it drew. There may be none.
  struct Move {
    ImageLayout from;
    std::vector<Edit> edits;
  };

  struct Permute {
    const Transpose* op;
  };

  // One entry of the dict that `Views` made: a trail for each view in it.
  struct Branch {
    std::string_view name;
    bool stacked;
    std::vector<Trail> views;
  };

  std::vector<std::variant<Load, Move, Permute>> events;
  std::vector<Branch> branches;  // after the events
};

}  // namespace feedline
