// Bytes of a remote file that are on their way.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "feedline/base/error.h"
#include "feedline/memory/buffer.h"

namespace feedline {

// Safe on any number of threads. Whoever fetches the bytes calls `finish` or `fail`, once.
class PendingRead {
 public:
  // Copies `bytes`.
  void finish(std::string_view bytes);
  void fail(Error error);

  // Gives the bytes, which last as long as this object, or throws the error. It can be interrupted.
  std::string_view wait();

  // Tells whoever fetches the bytes that nobody will wait for them.
  void abandon() { is_abandoned_ = true; }
  bool is_abandoned() const { return is_abandoned_; }

 private:
  std::mutex mutex_;  // guards the next two, which never change once one of them is set
  std::optional<Buffer> bytes_;
  std::optional<Error> error_;
  std::condition_variable ended_;
  std::atomic<bool> is_abandoned_ = false;
};

}  // namespace feedline
