// Keeps processes, and threads, from doing the same work at once.
#pragma once

#include <optional>
#include <string>

#include "feedline/io/descriptor.h"

namespace feedline {

// Holds a lock on the file `path`, which it makes and later removes. The system lets go of the lock
// if the process dies. Where files cannot be made or locked it holds nothing, so the work that it
// guards must be safe to do twice.
class FileLock {
 public:
  // Waits for the lock, in a way that can be interrupted.
  explicit FileLock(std::string path);
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

 private:
  std::string path_;
  std::optional<Descriptor> file_;
};

}  // namespace feedline
