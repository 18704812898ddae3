// Telling a forked child from its parent.
#pragma once

#include <cstdint>
#include <string_view>

namespace feedline {

// Remembers the process that made it. A child inherits an object's locks in any state and none of
// its threads, so it must neither use the object nor destroy it.
class HomeProcess {
 public:
  HomeProcess();

  // No system call, so cheap enough for every element.
  bool is_current() const;
  // Throws kFailedPrecondition in a child; `what` is a noun such as "feed".
  void require(std::string_view what) const;

 private:
  uint64_t generation_;
};

}  // namespace feedline
