// One end of a connection to another process, which carries one request and its answer at a time.
#pragma once

#include <optional>

#include "feedline/process/handle.h"
#include "feedline/process/message.h"

namespace feedline {

// It owns a socket, which says when a message is ready, and the file that the message lies in.
class Line {
 public:
  Line(Handle socket, Handle file) : socket_(std::move(socket)), file_(std::move(file)) {}

  int socket() const { return socket_.get(); }

  // The message overwrites the one that was received last.
  MessageWriter compose() const { return MessageWriter(file_.get()); }
  // False if the other end has gone.
  bool send(MessageWriter& message) const;
  // Waits for a message. It gives nothing if the other end has gone.
  std::optional<Envelope> receive() const;
  MessageReader open(Envelope envelope) const { return {file_.get(), envelope}; }
  // Frees the memory of a message that was unusually large.
  void trim(Envelope latest) const;

  // A number that the other end can still read when this one has died. It starts as 0.
  void note_progress(uint64_t progress) const;
  uint64_t progress() const;

 private:
  Handle socket_;
  Handle file_;
};

}  // namespace feedline
