#include "feedline/io/pending_read.h"

#include "feedline/base/wait.h"

namespace feedline {

void PendingRead::finish(std::string_view bytes) {
  Buffer copy = Buffer::copy_of(bytes);
  const std::lock_guard lock(mutex_);
  bytes_ = std::move(copy);
  ended_.notify_all();
}

void PendingRead::fail(Error error) {
  const std::lock_guard lock(mutex_);
  error_ = std::move(error);
  ended_.notify_all();
}

std::string_view PendingRead::wait() {
  while (true) {
    {
      std::unique_lock lock(mutex_);
      ended_.wait_for(lock, kWaitSlice, [this] { return bytes_ || error_; });
      if (bytes_) return bytes_->view();
      if (error_) throw Error(*error_);
    }
    Interrupt::check();
  }
}

}  // namespace feedline
