// The processes that workers descend from, as a feed sees them. `_run/fork_server.py` is their
// side.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>

#include "feedline/base/fork.h"
#include "feedline/process/handle.h"

namespace feedline {

struct Death {
  pid_t process;
  std::optional<int> status;  // what it exited with, or minus its signal; absent if not known
};

// A fresh interpreter that imports what feeds need, and forks a prototype for each. It may serve
// several at once.
class ForkServer {
 public:
  // Takes over a child that leads its own process group, and a socket to it.
  ForkServer(pid_t child, int socket) : child_(child), socket_(socket) {}
  // Kills it and whatever it started, unless this is a forked child.
  ~ForkServer();

  // Whether it runs, and belongs to this process.
  bool is_sound() const { return home_.is_current() && !death(); }
  std::optional<Death> death() const;

  // Asks for a prototype that loads `program`, and gives a socket to it. It does not wait.
  Handle fork_prototype(int program) const;

 private:
  const HomeProcess home_;
  const pid_t child_;
  const Handle socket_;
};

// The process that loads one feed's tasks, and forks its workers. For one thread at a time.
class Prototype {
 public:
  Prototype(std::shared_ptr<ForkServer> server, Handle program);
  // Has the server kill it, its workers and whatever they started, and waits until they are gone.
  // In a forked child it does neither.
  ~Prototype();

  // The file that the tasks are pickled in.
  int program() const { return program_.get(); }

  // Takes a socket and a file for each line. Workers are numbered from 0, in the order of these
  // calls. It does not wait.
  void fork_worker(std::span<const int> lines) const { hand_over(socket_.get(), lines); }

  // The worker's own if that is known, or else that of a process that it descends from.
  std::optional<Death> death_of(size_t worker);

 private:
  void read_reports();

  const HomeProcess home_;
  const std::shared_ptr<ForkServer> server_;
  const Handle program_;
  const Handle socket_;
  bool has_begun_ = false;
  bool has_hung_up_ = false;
  std::map<int32_t, Death> deaths_;  // by the subject of their reports
};

}  // namespace feedline
