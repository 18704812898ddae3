// How much work an evaluator has under way: enough for every worker, within its share of memory.
#pragma once

#include "feedline/engine/runtime.h"

namespace feedline {

// It judges by what the latest jobs took. None of its answers ever shows in the output. Safe on any
// number of threads.
class FlowControl {
 public:
  // What a finished job tells about the next ones.
  struct Measurement {
    size_t elements;
    size_t tasks;
    uint64_t busy_ns;
    uint64_t input_bytes;
    uint64_t result_bytes;
    uint64_t largest_result;
    size_t requests;        // to a store
    size_t most_in_flight;  // of that store
  };

  // How many jobs may be under way, and how many places must be free before the ordering thread is
  // woken to fill them.
  struct Window {
    size_t jobs;
    size_t refill;
  };

  explicit FlowControl(Runtime& runtime);

  // All that the evaluator's jobs hold.
  Lease& lease() { return lease_; }

  // The most that they should hold.
  uint64_t share() const;

  // Whether both that share and the feed's budget allow `bytes` more.
  bool has_room(uint64_t bytes) const;

  // Whether a job of this many elements, which hold `bytes`, should go to the workers as it is.
  bool is_full(size_t elements, uint64_t bytes) const;

  // Into how many tasks to divide a batch of `rows`.
  size_t tasks_for(size_t rows) const;

  // The room to find before an element is evaluated: about the largest of the recent results.
  uint64_t expected_result() const { return expected_result_.load(std::memory_order_relaxed); }

  // Raises that at once, without waiting for the job to finish.
  void note_result(uint64_t bytes);

  void note_job(const Measurement& job);

  Window window(size_t jobs_under_way) const;

 private:
  Runtime& runtime_;
  Lease lease_;
  std::atomic<uint64_t> element_ns_;
  std::atomic<uint64_t> most_job_bytes_;
  std::atomic<uint64_t> expected_result_ = 0;
  std::atomic<uint64_t> job_bytes_ = 0;  // 0 until a job has finished
  std::atomic<size_t> job_tasks_ = 1;
  std::atomic<size_t> jobs_for_requests_ = 0;  // by the latest job that made any
};

}  // namespace feedline
