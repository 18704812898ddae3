// Jobs are done in any order, and their elements leave in the order in which they were gathered.
#pragma once

#include <deque>

#include "feedline/engine/flow_control.h"
#include "feedline/engine/job.h"

namespace feedline {

// Feeds on several machines take the elements of one stream in turn. Each orders them all, so its
// positions are those of the whole stream, but works on its own alone.
struct Turns {
  uint64_t ahead = 0;    // the elements of others ahead of its first
  uint64_t between = 0;  // and after each of its own
};

struct EvaluatorOptions {
  // Failures are handed out as items, where otherwise they are thrown.
  bool tolerant = false;
  // Null to leave each value in its item. It must outlive the feed's threads.
  const Finisher* finisher = nullptr;
  // The consumer needs to know only which elements fail. So they come as tickets, and small ones as
  // packed rows. It must be `tolerant`.
  bool gives_tickets = false;
  // The consumer is the user, for whom the next element is always made, room or not.
  bool is_output = false;
  std::optional<Turns> turns = {};
};

// Elements [begin, end) of a job, which belong to whoever took them.
struct Delivery {
  std::shared_ptr<Job> job;
  size_t begin = 0;
  size_t end = 0;
  Position before;
};

// A bounded queue of jobs, whose capacity its `FlowControl` sets. One thread pushes, the workers
// report, and any number of threads may take.
class JobQueue {
 public:
  // `start` is the position ahead of the first element.
  JobQueue(Runtime& runtime, EvaluatorOptions options, const Position& start);

  Runtime& runtime() const { return runtime_; }
  const EvaluatorOptions& options() const { return options_; }
  FlowControl& flow() { return flow_; }

  // For the ordering thread. `push` starts the job, room or not. It and the wait throw kCancelled
  // once the feed is stopped.
  void push(std::shared_ptr<Job> job);
  bool is_full() const { return queue_.is_full(); }
  void wait_for_room() { queue_.wait_for_room(); }
  // Ends the queue after its jobs, with `error` if there is one.
  void close(std::optional<Error> error) { queue_.close(/*cancel=*/false, std::move(error)); }

  // For jobs; see `Job`.
  bool is_awaited(const Job& job) const;
  bool park(Job& job, size_t ready, Range rest);
  void complete(Job& job);

  // For the consumer. Takes up to `most` elements if any are ready, and never waits. Unless the
  // queue is tolerant, it stops short of a failure.
  std::optional<Delivery> try_take(size_t most);

  // Takes nothing. It returns false at the end, and throws the failure that `try_take` stopped at.
  bool wait_until_ready(Deadline deadline);

  // The position after the last element taken.
  Position position() const;
  // Sets that position, before anything is pushed.
  void set_position(const Position& position);
  // Returns that position for good: no more can be taken.
  Position seal();

 private:
  // The storage of the `BoundedQueue`, whose lock guards it.
  struct Jobs {
    using In = std::shared_ptr<Job>;
    using Out = void*;  // `try_take` stands in for `pop`

    size_t size() const { return waiting.size(); }
    size_t ready() const;
    size_t reserve() const { return 0; }
    void push(In job) { waiting.push_back(std::move(job)); }
    bool is_awaited(const Job& job) const;

    std::deque<In> waiting;
    Position delivered;
    size_t parked = 0;            // ranges, in all jobs
    bool consumer_waits = false;  // since it last took something
    bool sealed = false;
  };

  struct Resumption {
    std::shared_ptr<Job> job;
    Range range;
  };

  std::vector<Resumption> unpark(Jobs& jobs);
  void size_window();
  void cancel();

  Runtime& runtime_;
  const EvaluatorOptions options_;
  FlowControl flow_;  // ahead of the jobs, which hold parts of its lease
  mutable BoundedQueue<Jobs> queue_{1};
};

}  // namespace feedline
