#include "feedline/engine/flow_control.h"

#include <algorithm>

namespace feedline {
namespace {

// Until an element has been timed it counts as slow, so the first job is one element, spread
// widely.
constexpr uint64_t kUnknownNs = 1'000'000'000;

// A job takes no further element once it holds this much, or half the evaluator's share.
constexpr uint64_t kMostJobBytes = 1 << 20;

// A worker needs a task to run and one that waits, or it idles while the next is made.
constexpr size_t kTasksForAWorker = 2;

// The jobs that only keep further workers busy may hold this much, however high the limit is.
constexpr uint64_t kBytesForWorkers = 512 << 20;

// Jobs of remote rows are begun early enough to have this many requests sent or waiting, for each
// that a store is asked at once. That takes two more jobs, since those that the workers and the
// consumer have make no requests. The jobs that only serve this end may hold so many bytes.
constexpr size_t kRequestsForEachInFlight = 2;
constexpr uint64_t kBytesForRequests = 256 << 20;

// The evaluators together get this part of the memory for work. Readers and scratch need the rest.
constexpr uint64_t kShareDivisor = 2;

// The expected result shrinks by this part with each job, so an outlier is remembered for a while.
constexpr uint64_t kForgettingDivisor = 16;

constexpr auto kRelaxed = std::memory_order_relaxed;

}  // namespace

FlowControl::FlowControl(Runtime& runtime)
    : runtime_(runtime),
      lease_(runtime.budget()),
      element_ns_(kUnknownNs),
      most_job_bytes_(kMostJobBytes) {
  ++runtime.parts().evaluators;
}

uint64_t FlowControl::share() const {
  return runtime_.budget().for_work() / kShareDivisor / runtime_.parts().evaluators;
}

bool FlowControl::has_room(uint64_t bytes) const {
  return lease_.bytes() + bytes <= share() && runtime_.budget().has_room(bytes);
}

bool FlowControl::is_full(size_t elements, uint64_t bytes) const {
  return (elements + 1) * element_ns_.load(kRelaxed) > runtime_.options().task_ns ||
         bytes + elements * expected_result() >= most_job_bytes_.load(kRelaxed);
}

size_t FlowControl::tasks_for(size_t rows) const {
  return std::clamp<size_t>(element_ns_.load(kRelaxed) / runtime_.options().task_ns, 1, rows);
}

void FlowControl::note_result(uint64_t bytes) {
  if (bytes > expected_result()) expected_result_.store(bytes, kRelaxed);
}

void FlowControl::note_job(const Measurement& job) {
  element_ns_.store(job.busy_ns / job.elements, kRelaxed);
  job_bytes_.store(job.input_bytes + job.result_bytes + 1, kRelaxed);
  most_job_bytes_.store(std::min(kMostJobBytes, share() / 2), kRelaxed);
  job_tasks_.store(job.tasks, kRelaxed);
  if (job.requests > 0) {
    jobs_for_requests_.store(kRequestsForEachInFlight * job.most_in_flight / job.requests + 2,
                             kRelaxed);
  }
  const uint64_t remembered = expected_result() - expected_result() / kForgettingDivisor;
  expected_result_.store(std::max(remembered, job.largest_result), kRelaxed);
}

FlowControl::Window FlowControl::window(size_t jobs_under_way) const {
  const uint64_t job_bytes = job_bytes_.load(kRelaxed);
  if (job_bytes == 0 || !has_room(0)) return {1, 1};
  const RuntimeOptions& options = runtime_.options();
  const size_t for_workers =
      std::min<uint64_t>(kTasksForAWorker * options.num_threads / job_tasks_.load(kRelaxed),
                         kBytesForWorkers / job_bytes);
  const size_t for_requests =
      std::min<uint64_t>(jobs_for_requests_.load(kRelaxed), kBytesForRequests / job_bytes);
  const uint64_t most = share();
  const uint64_t unused = most - std::min(most, lease_.bytes());
  const size_t fitting = std::min(most / job_bytes, jobs_under_way + unused / job_bytes);
  const size_t jobs = std::clamp<size_t>(fitting, 1, options.prefetch + for_workers + for_requests);
  return {jobs, std::clamp<size_t>(for_workers / 2, 1, (jobs + 1) / 2)};
}

}  // namespace feedline
