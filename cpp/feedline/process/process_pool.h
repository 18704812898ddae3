// Worker processes, as the threads that give them work see them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "feedline/process/fork_server.h"
#include "feedline/process/line.h"

namespace feedline {

// A process died while it worked on one of a request's elements.
struct Crash : Error {
  Crash(Error error, size_t element) : Error(std::move(error)), element(element) {}

  size_t element;  // its index
};

// The only process that could take a request died of another, and has been replaced.
struct Orphaned : Error {
  explicit Orphaned(Error error) : Error(std::move(error)) {}
};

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
    // Where an element came from, in case the process dies. It may be called on another thread.
    std::function<Place(size_t element)> place_of;
  };

  explicit ProcessPool(size_t most_processes) : most_processes_(most_processes) {}

  // Takes over the file that the tasks are pickled in, and has them loaded. Call it once, before
  // any request. It does not wait.
  void start(std::shared_ptr<ForkServer> server, int program);
  // That file, once the pool has started.
  std::optional<int> program() const;

  // Waits for a line, and then for the answer. Both waits can be interrupted. If the process dies
  // of this request, it throws a `Crash`. If it dies of another, a new process gets this one, so
  // that the error keeps its place, or it throws `Orphaned`. A process that was idle, or is past
  // `kMostReplaced`, fails all its requests. All are errors of the machine, and name the signal.
  void exchange(const Request& request);

 private:
  // Where many records crash, this bounds the time until the feed says so.
  static constexpr size_t kMostReplaced = 8;

  struct Process {
    size_t busy_lines = 0;
    std::optional<Error> death = {};  // as the requests get it that did not cause it
    bool is_replaced = false;
  };
  struct Slot {
    Slot(Line line, size_t process) : line(std::move(line)), process(process) {}

    Line line;
    const size_t process;
    const Request* request = nullptr;   // null while it is free
    std::atomic<bool> is_sent = false;  // whether `request` is
    bool owes_answer = false;           // to `request`, or to one that was given up
    std::optional<Crash> crash = {};    // that `request` caused
  };

  Slot& acquire(const Request& request);
  Slot* free_slot_for(const Request& request);
  void add_process();
  void release(Slot& slot);
  // These give false, or nothing, if the process has died.
  bool exchange_on(Slot& slot);
  std::optional<Envelope> await_answer(Slot& slot);
  std::optional<Death> death_of(size_t process);
  void throw_unless_retryable(const Slot& slot);
  void note_death(size_t process, const std::string& fate);

  const size_t most_processes_;
  mutable std::mutex mutex_;  // guards all below, but a slot's line belongs to its request
  std::condition_variable freed_;
  std::deque<Process> processes_;
  size_t replaced_ = 0;
  std::deque<Slot> slots_;
  std::optional<Prototype> prototype_;
};

}  // namespace feedline
