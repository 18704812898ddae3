#include "feedline/process/handle.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>
#include <vector>

#include "feedline/base/error.h"

namespace feedline {
namespace {

[[noreturn]] void fail_to_connect(int number) {
  Error error(Code::kResourceExhausted, concat("cannot connect to a worker process: ",
                                               std::generic_category().message(number)));
  error.of_machine = true;
  throw Error(error);
}

}  // namespace

Handle::~Handle() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

#ifdef __linux__

std::pair<Handle, Handle> make_socket_pair() {
  int ends[2];
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) fail_to_connect(errno);
  return {Handle(ends[0]), Handle(ends[1])};
}

Handle make_memory_file() {
  const int file = ::memfd_create("feedline-elements", MFD_CLOEXEC);
  if (file < 0) fail_to_connect(errno);
  return Handle(file);
}

#else

std::pair<Handle, Handle> make_socket_pair() { fail_to_connect(ENOSYS); }
Handle make_memory_file() { fail_to_connect(ENOSYS); }

#endif

void hand_over(int socket, std::span<const int> descriptors) {
  char byte = 0;
  iovec data = {&byte, 1};
  std::vector<char> control(CMSG_SPACE(descriptors.size_bytes()));
  msghdr message = {};
  message.msg_iov = &data;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  auto* header = reinterpret_cast<cmsghdr*>(control.data());
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
  std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
  while (::sendmsg(socket, &message, MSG_NOSIGNAL) < 0 && errno != EPIPE && errno != ECONNRESET) {
    if (errno != EINTR) fail_to_connect(errno);
  }
}

}  // namespace feedline
