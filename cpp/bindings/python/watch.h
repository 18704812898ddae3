// The half of `_run/watch.py` that is needed for every run of calls. All of it needs the GIL.
#pragma once

#include "bindings/python/program.h"

namespace feedline::bindings {

class Marks;

// Sees whether the global generators move while it lives.
class WatchedRun {
 public:
  explicit WatchedRun(const Program& program);
  ~WatchedRun() { close(); }
  WatchedRun(const WatchedRun&) = delete;
  WatchedRun& operator=(const WatchedRun&) = delete;

  // Whether they are as they were, and have not been set back meanwhile.
  bool end();

  // While one is on trial, others should not begin.
  static bool must_wait();

  py::object before;  // their states
  uint64_t moment = 0;
  bool began_still = false;
  uint64_t number = 0;   // of the runs that have begun
  uint64_t repairs = 0;  // how often they had been set back
  bool was_alone = false;

 private:
  bool close();  // whether it was open

  const Marks* marks_ = nullptr;  // those of `before`
  bool is_open_ = true;
};

}  // namespace feedline::bindings
