// Consecutive elements on their way through the workers.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "feedline/engine/item.h"
#include "feedline/engine/marks.h"
#include "feedline/engine/meter.h"
#include "feedline/engine/probe.h"
#include "feedline/io/early_reads.h"

namespace feedline {

class JobQueue;
class Job;

// What a stage does to each value of its input while that is still on a worker.
class Finisher {
 public:
  virtual ~Finisher() = default;

  // Leaves in `item` what is to become of `value`, or throws. It runs on any number of workers.
  virtual void finish(Item& item, Value value, const Job& job) const = 0;
};

// The elements of a job as the ordering thread gathered them.
struct JobInput {
  std::vector<Item> items;
  // If there are any, the items are empty until a worker has redeemed these.
  std::vector<Ticket> tickets;
  const Redeemer* redeemer = nullptr;
  std::vector<uint32_t> replay_costs;       // of each
  uint64_t bytes = 0;                       // that they and their handles take
  std::vector<Readings> readings;           // after each, if the feed is a probe
  std::optional<Position> before;           // under `Turns`, where there is only one
  Position after;                           // the last of them
  std::unique_ptr<EarlyReads> early_reads;  // of their remote rows, if they have any
};

// A stretch of a job's elements, or of the rows of its batch.
struct Range {
  size_t begin;
  size_t end;
};

// The workers evaluate the items in place, and publish how many are ready. Before each result, a
// task makes sure of the room for it. If there is none, the task parks the rest of its range and
// ends, so that no worker ever waits for the consumer. The queue starts it again when there is
// room, or when the consumer waits for this very job; then one result passes, room or not.
//
// The queue and the tasks own a job together. Its memory is leased until the last lets go.
class Job : public std::enable_shared_from_this<Job> {
 public:
  Job(JobQueue& queue, JobInput input);
  virtual ~Job();

  // Gets the work going. Call it once, when the job is in the queue.
  virtual void start() = 0;

  // Has a worker run `range`. It does nothing once the feed is stopped.
  void submit(Range range, bool urgent);

  // Whether the consumer can do nothing but wait for this job. It takes the queue's lock.
  bool is_awaited() const;

  // Gives back the lease for results that the consumer has taken.
  void release(uint64_t bytes);

  JobInput input;
  // If the queue gives tickets, each item has moved here by the time that it is published.
  std::vector<Ticket> results;

 protected:
  // Runs on a worker. It must end in `park`, or in its share of `complete`.
  virtual void work(Range range) noexcept = 0;

  // Leases `bytes` for results to come, if there is room, or if `anyway` is set.
  bool reserve(uint64_t bytes, bool anyway = false);
  // Counts `bytes` for a result that is about to be made, out of what is reserved if it can.
  bool claim(uint64_t bytes, bool anyway = false);
  // Replaces what was claimed by what the result takes, room or not.
  void correct_claim(uint64_t claimed, uint64_t actual);

  // Publishes that the first `ready` items are done. Then it parks `rest` and returns true, unless
  // the consumer waits for this job.
  bool park(size_t ready, Range rest);

  // Publishes all items, and gives back what was reserved and not claimed. The other arguments are
  // for the `FlowControl`.
  void complete(size_t tasks, uint64_t result_bytes, uint64_t largest_result);

  // Gives the value of `item` to the finisher, or else leaves it in the item.
  void finish(Item& item, Value value) const;

  // Call it once the result of `item` is stored. A failure that will be skipped waits in pools and
  // to be logged, and is counted as small.
  void drop_locals(const Item& item) const;

  JobQueue& queue_;
  Counter busy_ns_;

 private:
  friend class JobQueue;

  void set_lease(uint64_t bytes);  // under `mutex_`
  void drop_reserve();
  void box_results(size_t ready);
  uint64_t early_bytes() const { return input.early_reads ? input.early_reads->bytes() : 0; }

  size_t boxed_ = 0;  // of `results`

  std::mutex mutex_;  // guards these two
  uint64_t leased_ = 0;
  uint64_t claimed_ = 0;  // the part of the lease that the input and the results take

  // The queue's lock guards these:
  size_t ready_ = 0;
  size_t taken_ = 0;
  std::vector<Range> parked_;
};

// The job that suits `input`: one that spreads a single batch over several tasks, or one that does
// its elements in turn.
std::shared_ptr<Job> batch_job(JobQueue& queue, JobInput input);
std::shared_ptr<Job> element_job(JobQueue& queue, JobInput input);

}  // namespace feedline
