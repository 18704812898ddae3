#include "feedline/engine/job_queue.h"

namespace feedline {

size_t JobQueue::Jobs::ready() const {
  // That the first job has something is all that the queue needs to know.
  return !sealed && !waiting.empty() && waiting.front()->ready_ > waiting.front()->taken_ ? 1 : 0;
}

bool JobQueue::Jobs::is_awaited(const Job& job) const {
  return consumer_waits && !waiting.empty() && waiting.front().get() == &job && ready() == 0;
}

JobQueue::JobQueue(Runtime& runtime, EvaluatorOptions options, const Position& start)
    : runtime_(runtime), options_(options), flow_(runtime) {
  set_position(start);
  queue_.with_storage([&](Jobs& jobs) { jobs.consumer_waits = options.is_output; });
  runtime.on_stop([this] { cancel(); });
}

void JobQueue::cancel() {
  queue_.close(/*cancel=*/true, Error(Code::kCancelled, "the feed is closed"));
  // The jobs are dropped outside the lock, since that may need the GIL.
  queue_.with_storage([](Jobs& jobs) {
    jobs.sealed = true;
    return std::exchange(jobs.waiting, {});
  });
}

void JobQueue::push(std::shared_ptr<Job> job) {
  // There was room when the job was begun. If the window has shrunk since, it must still go in.
  const bool accepted = queue_.with_storage([&](Jobs& jobs) {
    if (!jobs.sealed) jobs.push(job);
    return !jobs.sealed;
  });
  if (!accepted) fail(Code::kCancelled, "the feed is closed");
  job->start();
  size_window();
}

void JobQueue::size_window() {
  const FlowControl::Window window = flow_.window(queue_.size());
  queue_.set_capacity(window.jobs, window.refill);
}

bool JobQueue::is_awaited(const Job& job) const {
  return queue_.with_storage([&](const Jobs& jobs) { return jobs.is_awaited(job); });
}

bool JobQueue::park(Job& job, size_t ready, Range rest) {
  return queue_.with_storage([&](Jobs& jobs) {
    job.ready_ = ready;
    if (jobs.is_awaited(job)) return false;
    job.parked_.push_back(rest);
    ++jobs.parked;
    return true;
  });
}

void JobQueue::complete(Job& job) {
  size_window();
  queue_.with_storage([&](Jobs& /*jobs*/) { job.ready_ = job.input.items.size(); });
}

// Earlier jobs get the room first. A range that finds none after all just parks again.
std::vector<JobQueue::Resumption> JobQueue::unpark(Jobs& jobs) {
  std::vector<Resumption> resumed;
  uint64_t promised = 0;
  for (auto job = jobs.waiting.begin(); jobs.parked > 0 && job != jobs.waiting.end(); ++job) {
    if ((*job)->parked_.empty()) continue;
    promised += flow_.expected_result();
    if (!jobs.is_awaited(**job) && !flow_.has_room(promised)) break;
    jobs.parked -= (*job)->parked_.size();
    for (const Range range : std::exchange((*job)->parked_, {})) resumed.push_back({*job, range});
  }
  return resumed;
}

std::optional<Delivery> JobQueue::try_take(size_t most) {
  std::vector<Resumption> resumed;
  std::optional<Delivery> delivery =
      queue_.with_storage([&](Jobs& jobs) -> std::optional<Delivery> {
        if (jobs.ready() == 0) return std::nullopt;
        Job& job = *jobs.waiting.front();
        const size_t last = job.taken_ + std::min(most, job.ready_ - job.taken_);
        size_t end = options_.tolerant ? last : job.taken_;
        while (end < last && job.input.items[end].failure() == nullptr) ++end;
        if (end == job.taken_) return std::nullopt;

        Delivery taken = {jobs.waiting.front(), job.taken_, end,
                          job.input.before.value_or(jobs.delivered)};
        jobs.delivered.ordinal += end - job.taken_;
        jobs.delivered.passed += end - std::exchange(job.taken_, end);
        if (end == job.input.items.size()) {
          jobs.delivered = job.input.after;
          jobs.waiting.pop_front();
        }
        jobs.consumer_waits = options_.is_output;
        resumed = unpark(jobs);
        return taken;
      });
  for (const auto& [job, range] : resumed) job->submit(range, /*urgent=*/false);
  return delivery;
}

bool JobQueue::wait_until_ready(Deadline deadline) {
  const std::vector<Resumption> resumed = queue_.with_storage([&](Jobs& jobs) {
    jobs.consumer_waits = true;
    return unpark(jobs);
  });
  for (const auto& [job, range] : resumed) job->submit(range, /*urgent=*/true);
  if (!queue_.wait_until_ready(deadline)) {
    runtime_.check_running();
    return false;
  }
  queue_.with_storage([this](const Jobs& jobs) {
    if (options_.tolerant || jobs.ready() == 0) return;
    const Job& job = *jobs.waiting.front();
    if (const Error* failure = job.input.items[job.taken_].failure()) throw Error(*failure);
  });
  return true;
}

Position JobQueue::position() const {
  return queue_.with_storage([](const Jobs& jobs) { return jobs.delivered; });
}

void JobQueue::set_position(const Position& position) {
  queue_.with_storage([&](Jobs& jobs) { jobs.delivered = position; });
}

Position JobQueue::seal() {
  return queue_.with_storage([](Jobs& jobs) {
    jobs.sealed = true;
    return jobs.delivered;
  });
}

}  // namespace feedline
