#include "feedline/io/file_lock.h"

#include <sys/file.h>

#include <thread>

namespace feedline {

FileLock::FileLock(std::string path) : path_(std::move(path)) {
  try {
    file_.emplace(path_, O_RDWR | O_CREAT, path_);
  } catch (const Error& error) {
    if (error.system_errno == 0) throw;
    return;
  }
  while (flock(file_->get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    std::this_thread::sleep_for(kWaitSlice);
    Interrupt::check();
  }
}

FileLock::~FileLock() {
  if (!file_) return;
  unlink(path_.c_str());
  flock(file_->get(), LOCK_UN);  // closing is not enough if a forked child has the descriptor too
}

}  // namespace feedline
