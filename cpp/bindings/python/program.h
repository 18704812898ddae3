// Whether the user's program stands still, so that what draws meanwhile must be the feed.
#pragma once

#include "bindings/gil.h"

namespace feedline::bindings {

// While it lives, this thread waits for an element. It is made and destroyed with the GIL.
class WaitingForElement {
 public:
  WaitingForElement();
  ~WaitingForElement();
  WaitingForElement(const WaitingForElement&) = delete;
  WaitingForElement& operator=(const WaitingForElement&) = delete;
};

}  // namespace feedline::bindings
