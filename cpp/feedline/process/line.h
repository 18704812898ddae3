// One end of a connection to another process, which carries one request and its answer at a time.
#pragma once

#include <optional>

#include "feedline/process/message.h"

namespace feedline {

// It owns a socket, which says when a message is ready, and the file that the message lies in.
class Line {
 public:
  Line(int socket, int file) : socket_(socket), file_(file) {}
  ~Line();
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;

  int socket() const { return socket_; }

  // The message overwrites the one that was received last.
  MessageWriter compose() const { return MessageWriter(file_); }
  // False if the other end has gone.
  bool send(MessageWriter& message) const;
  // Waits for a message. It gives nothing if the other end has gone.
  std::optional<Envelope> receive() const;
  MessageReader open(Envelope envelope) const { return {file_, envelope}; }
  // Frees the memory of a message that was unusually large.
  void trim(Envelope latest) const;

  // A number that the other end can still read when this one has died. It starts as 0.
  void note_progress(uint64_t progress) const;
  uint64_t progress() const;

 private:
  int socket_;
  int file_;
};

}  // namespace feedline
