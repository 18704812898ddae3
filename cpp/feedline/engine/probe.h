// Finding out how far a stream had really come when its state was saved.
//
// A state holds the places that a replay starts from, which lie behind. But to change a plan, such
// as the weights of a `mix`, one must know where the past ends. A probe is a feed that replays a
// state and gives no element. Gauges among its stages note their progress, which travels with the
// elements, so what a thread did ahead of its consumer does not count.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "feedline/base/error.h"

namespace feedline {

// How far a stage has come. Neither number ever falls.
struct Progress {
  uint64_t count = 0;   // of its rows, files or draws
  uint64_t epochs = 0;  // that it has begun
};

// The greatest progress that is known of each gauge, by its number.
class Readings {
 public:
  void note(size_t gauge, Progress progress);
  void note(const Readings& other);
  const std::vector<Progress>& all() const { return all_; }

 private:
  std::vector<Progress> all_;
};

// Gathers the readings of a feed's ordering threads. Safe on any number of threads.
class Probe {
 public:
  // Each thread that is expected must report, with what it knew at the end of its replay.
  void expect_replay();
  void report(const Readings& readings, std::optional<Error> error);
  // Waits for all reports, and throws the first error among them. The wait can be interrupted.
  void await_replays();
  Readings readings() const;

 private:
  mutable std::mutex mutex_;  // guards all below
  std::condition_variable reported_;
  size_t expected_ = 0;
  Readings readings_;
  std::optional<Error> error_;
};

}  // namespace feedline
