// Worker processes, as the threads that give them work see them.
#pragma once

#include <sys/types.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "feedline/base/fork.h"
#include "feedline/process/line.h"

namespace feedline {

// Each process has several lines, so that its next request is there when it ends one. Safe on any
// number of threads, and it may serve one feed after another.
class ProcessPool {
 public:
  struct Request {
    std::optional<size_t> process;  // the only one that may take it
    std::function<void(MessageWriter&)> write;
    std::function<void(MessageReader&, size_t process)> read;
    // Where its elements came from, in case the process dies. It may be called on another thread.
    std::function<std::vector<Place>()> places;
  };

  ProcessPool() = default;
  // Kills the processes and whatever they started, unless this is a forked child.
  ~ProcessPool();

  // Takes over a child that leads its own process group, and the sockets and files of its lines.
  void adopt(pid_t child, const std::vector<std::pair<int, int>>& lines);
  // Whether none is known to have ended.
  bool is_sound() const;

  // Waits for a line, and then for the answer. Both waits can be interrupted. If the process dies,
  // it throws an error of the machine, which names the signal and the records that it held.
  void exchange(const Request& request);

 private:
  struct Process {
    pid_t id;
    size_t busy_lines = 0;
    std::optional<Error> death = {};
  };
  struct Slot {
    Slot(int socket, int file, size_t process) : line(socket, file), process(process) {}

    Line line;
    const size_t process;
    const Request* request = nullptr;  // null while it is free
    bool owes_answer = false;          // to a request that was given up
  };

  Slot& acquire(const Request& request);
  void release(Slot& slot);
  Envelope await_answer(Slot& slot);
  [[noreturn]] void throw_worker_died(size_t process);
  std::string records_held_by(size_t process) const;

  const HomeProcess home_;
  mutable std::mutex mutex_;  // guards all below, but a slot's line belongs to its request
  std::condition_variable freed_;
  std::deque<Process> processes_;
  std::deque<Slot> slots_;
};

}  // namespace feedline
