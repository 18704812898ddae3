// A running stream, as its consumer sees it.
#pragma once

#include "feedline/base/fork.h"
#include "feedline/engine/evaluator.h"

namespace feedline {

// Safe on any number of threads. The end, an error or `close` stops the threads and frees the
// pools; the state and the statistics stay readable.
class Feed {
 public:
  // Starts the threads. `last` belongs to `runtime`.
  Feed(std::shared_ptr<Runtime> runtime, Stage& last, const std::optional<State>& state = {},
       std::optional<Turns> turns = {});
  ~Feed() { close(); }

  const HomeProcess& home() const { return home_; }
  Statistics& statistics() const { return *statistics_; }

  // Takes the next element if it is ready. It never waits. `before` gets the position ahead of it.
  std::optional<Value> try_get(State* before = nullptr);

  // Takes nothing, so a caller who is interrupted loses nothing. False at the end. An error other
  // than a timeout or an interrupt is thrown again by every later call.
  bool wait_until_ready(Deadline deadline = {});

  // Waits for the next element, and takes it. It gives nothing at the end.
  std::optional<Value> get();

  // Counts so many bytes, which the consumer holds on the feed's behalf, towards the limit.
  void count_outside(uint64_t bytes);

  // Whether the end, an error or `close` has stopped it.
  bool has_finished() const { return running() == nullptr; }

  // The position after the last element delivered.
  State state() const;
  void close();

 private:
  // Null once the feed has finished.
  std::shared_ptr<JobQueue> running() const;
  State to_state(const Position& position) const;
  // The first outcome counts: an error, or nothing for the end.
  void finish(std::optional<Error> outcome);

  const HomeProcess home_;
  const std::shared_ptr<Statistics> statistics_;
  const bool knows_delivered_;  // a state of version 1 does not say how many elements lie ahead
  mutable std::mutex mutex_;    // guards all below
  std::shared_ptr<Runtime> runtime_;
  JobQueue* output_ = nullptr;
  std::optional<Lease> outside_;  // of the runtime's budget
  std::optional<Error> outcome_;
  State final_state_;
};

}  // namespace feedline
