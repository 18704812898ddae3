// An open file descriptor, and system calls on it that fail with the file's name.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "feedline/base/error.h"
#include "feedline/base/wait.h"

namespace feedline {

// Owns a descriptor. Its errors name `path`, which for a temporary file is that of the target.
class Descriptor {
 public:
  Descriptor(const std::filesystem::path& actual, int flags, std::string path)
      : path_(std::move(path)) {
    ensure_open(actual, flags);
  }
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return fd_; }

  void ensure_open(const std::filesystem::path& actual, int flags) {
    if (fd_ < 0)
      fd_ = call("open", [&] { return ::open(actual.c_str(), flags | O_CLOEXEC, 0666); });
  }

  // Makes a system call until it neither is interrupted nor would block; throws if it fails.
  template <class Call>
  auto call(std::string_view action, const Call& system_call) const -> decltype(system_call()) {
    while (true) {
      const auto result = system_call();
      if (result >= 0) return result;
      if (errno != EINTR && errno != EAGAIN) throw Error::from_errno(errno, action, path_);
      Interrupt::check();
    }
  }

  // Some file systems report a failed write only here.
  void close() {
    if (::close(std::exchange(fd_, -1)) != 0 && errno != EINTR) {
      throw Error::from_errno(errno, "write", path_);
    }
  }

 private:
  std::string path_;
  int fd_ = -1;
};

}  // namespace feedline
