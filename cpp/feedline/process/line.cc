#include "feedline/process/line.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

namespace feedline {

bool Line::send(MessageWriter& message) const {
  const Envelope envelope = message.finish();
  ssize_t sent = 0;
  while ((sent = ::send(socket(), &envelope, sizeof envelope, MSG_NOSIGNAL)) < 0 &&
         errno == EINTR) {
  }
  return sent == sizeof envelope;
}

std::optional<Envelope> Line::receive() const {
  Envelope envelope;
  ssize_t got = 0;
  while ((got = ::recv(socket(), &envelope, sizeof envelope, MSG_WAITALL)) < 0 && errno == EINTR) {
  }
  return got == sizeof envelope ? std::optional(envelope) : std::nullopt;
}

// These three do no harm if they fail.
void Line::trim(Envelope latest) const {
  constexpr uint64_t kMostKept = 16 << 20;
  if (latest.offset + latest.size > kMostKept) std::ignore = ::ftruncate(file_.get(), kMostKept);
}

void Line::note_progress(uint64_t progress) const {
  std::ignore = ::pwrite(file_.get(), &progress, sizeof progress, 0);
}

uint64_t Line::progress() const {
  uint64_t progress = 0;
  std::ignore = ::pread(file_.get(), &progress, sizeof progress, 0);
  return progress;
}

}  // namespace feedline
