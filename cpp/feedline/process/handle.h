// Sockets and files in memory, which are made to be handed to another process.
#pragma once

#include <span>
#include <utility>

namespace feedline {

// Owns a descriptor that has no path.
class Handle {
 public:
  explicit Handle(int descriptor) : descriptor_(descriptor) {}
  Handle(Handle&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Handle();

  int get() const { return descriptor_; }
  int release() && { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
};

// These two throw an error of the machine, and always do where the system is not Linux.
std::pair<Handle, Handle> make_socket_pair();
Handle make_memory_file();

// Sends one byte, and copies of `descriptors` with it. It does nothing if the other end has gone.
void hand_over(int socket, std::span<const int> descriptors);

}  // namespace feedline
