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

// The thread that has started a feed. The main one can be held, and any other only waited for. All
// of it needs the GIL.
class Program {
 public:
  // The same number twice means that it has run no Python between, if it was waiting at first. For
  // the main thread, it means so in any case.
  uint64_t moment() const;
  bool is_waiting() const;
  bool is_main() const { return is_main_; }

 private:
  bool is_main_ = is_main_thread();
};

}  // namespace feedline::bindings
