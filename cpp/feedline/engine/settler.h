// Turns handles into values: where the one thread that decides the order meets the many that work.
#pragma once

#include "feedline/engine/ordered_jobs.h"
#include "feedline/engine/stage.h"

namespace feedline {

// Drives its input on a thread of its own, has the workers settle the elements, and hands them out
// in order. One ends every feed, and one stands before each stage that must see values.
class Settler {
 public:
  // Unless `tolerant`, a failed element is thrown rather than handed out.
  Settler(Runtime& runtime, Stage& input, bool tolerant);

  // Both come before the first `pull`, which starts the thread if need be.
  void restore(const State& state);
  void start();

  // False at the end.
  bool pull(Item& item, Position* before = nullptr);

  // The two halves of `pull`, which are safe on several threads once it has been started. The first
  // never waits or throws. The second takes nothing, and returns false at the end.
  bool try_pull(Item& item, Position* before = nullptr);
  bool wait_until_ready(Deadline deadline = {});

  // After the last element pulled.
  Position position() const;

  // For an input that is about to wait on the outside world: lets the elements that the calling
  // thread has gathered go ahead without it.
  static void flush_before_waiting();

 private:
  void run();
  void resume();
  void gather(Item item);
  void flush();
  std::vector<Task> tasks_for(const std::shared_ptr<Job>& job);
  void complete(Job& job, uint64_t busy_ns, size_t pieces);

  Runtime& runtime_;
  Stage& input_;
  const bool tolerant_;
  mutable BoundedQueue<OrderedJobs> jobs_;
  bool started_ = false;
  bool resuming_ = false;
  // What the last job took, by which the next ones are sized. It never changes the output.
  std::atomic<uint64_t> item_ns_;

  // Only for the ordering thread:
  Position gathered_;
  uint64_t weight_since_mark_ = 0;
  std::vector<Item> pending_;
  uint64_t cpu_ns_ = 0;
};

}  // namespace feedline
