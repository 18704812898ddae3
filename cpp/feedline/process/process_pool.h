// Worker processes, as the threads that give them work see them.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "feedline/process/fork_server.h"
#include "feedline/process/line.h"

namespace feedline {

// The workers of one feed. Another is forked whenever a request finds none idle, up to a limit.
// They end with the pool. Safe on any number of threads.
class ProcessPool {
 public:
  // So that a process's next request is there when it ends one.
  static constexpr size_t kLinesForAProcess = 2;

  struct Request {
    std::optional<size_t> process;  // the only one that may take it
    std::function<void(MessageWriter&)> write;
    std::function<void(MessageReader&, size_t process)> read;
    // Where its elements came from, in case the process dies. It may be called on another thread.
    std::function<std::vector<Place>()> places;
  };

  explicit ProcessPool(size_t most_processes) : most_processes_(most_processes) {}

  // Takes over the file that the tasks are pickled in, and has them loaded. Call it once, before
  // any request. It does not wait.
  void start(std::shared_ptr<ForkServer> server, int program);
  // That file, once the pool has started.
  std::optional<int> program() const;

  // Waits for a line, and then for the answer. Both waits can be interrupted. If the process dies,
  // it throws an error of the machine, which names the signal and the records that it held.
  void exchange(const Request& request);

 private:
  struct Process {
    size_t busy_lines = 0;
    std::optional<Error> death = {};
  };
  struct Slot {
    Slot(Line line, size_t process) : line(std::move(line)), process(process) {}

    Line line;
    const size_t process;
    const Request* request = nullptr;  // null while it is free
    bool owes_answer = false;          // to a request that was given up
  };

  Slot& acquire(const Request& request);
  Slot* free_slot_for(const Request& request);
  void add_process();
  void release(Slot& slot);
  Envelope await_answer(Slot& slot);
  std::optional<Death> death_of(size_t process);
  [[noreturn]] void throw_worker_died(size_t process);
  std::string records_held_by(size_t process) const;

  const size_t most_processes_;
  mutable std::mutex mutex_;  // guards all below, but a slot's line belongs to its request
  std::condition_variable freed_;
  std::deque<Process> processes_;
  std::deque<Slot> slots_;
  std::optional<Prototype> prototype_;
};

}  // namespace feedline
