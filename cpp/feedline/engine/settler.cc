#include "feedline/engine/settler.h"

#include <ctime>

#include "feedline/engine/settle.h"

namespace feedline {
namespace {

// Long enough to dwarf a wake-up, and short enough to share out evenly.
constexpr uint64_t kTaskNs = 300'000;
constexpr uint64_t kUnknownNs = 1'000'000'000;

// A resume passes over at most this much beyond a mark. No element counts for less than the floor.
constexpr uint64_t kWeightBetweenMarks = 256 << 10;
constexpr uint64_t kWeightFloor = 1 << 10;

// The most that the jobs which only keep further workers busy may hold.
constexpr uint64_t kBytesForWorkers = 512 << 20;

thread_local Settler* gathering = nullptr;

uint64_t thread_cpu_ns() {
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

// One batch, shared out among several tasks. The last to finish stacks the rows.
struct SharedBatch {
  SharedBatch(std::shared_ptr<Job> whole, size_t pieces)
      : job(std::move(whole)), assembly(job->items.front()), unfinished(pieces) {}

  std::shared_ptr<Job> job;
  BatchAssembly assembly;
  std::atomic<size_t> unfinished;
  Counter busy_ns;
};

}  // namespace

Settler::Settler(Runtime& runtime, Stage& input, bool tolerant)
    : runtime_(runtime),
      input_(input),
      tolerant_(tolerant),
      jobs_(1),
      item_ns_(kUnknownNs),
      gathered_{input.save()} {
  jobs_.with_storage([this](OrderedJobs& jobs) { jobs.delivered = gathered_; });
  runtime.on_stop([this] {
    jobs_.close(/*cancel=*/true, Error(Code::kCancelled, "the feed is closed"));
    jobs_.with_storage([](OrderedJobs& jobs) { return jobs.take_all(); });
  });
}

void Settler::restore(const State& state) {
  gathered_ = {state.child("input"), state.number("passed", kWeightBetweenMarks / kWeightFloor)};
  jobs_.with_storage([this](OrderedJobs& jobs) { jobs.delivered = gathered_; });
  resuming_ = true;
}

void Settler::start() {
  started_ = true;
  runtime_.spawn("feedline-order", [this] { run(); });
}

bool Settler::try_pull(Item& item, Position* before) {
  std::optional<OrderedJobs::Delivery> delivery = jobs_.with_storage([this](OrderedJobs& jobs) {
    const bool ready = jobs.ready() > 0 && (tolerant_ || jobs.next_failure() == nullptr);
    return ready ? std::optional(jobs.pop()) : std::nullopt;
  });
  if (!delivery) return false;
  item = std::move(delivery->item);
  if (before != nullptr) *before = std::move(delivery->before);
  return true;
}

bool Settler::wait_until_ready(Deadline deadline) {
  if (!jobs_.wait_until_ready(deadline)) {
    runtime_.check_running();
    return false;
  }
  jobs_.with_storage([this](OrderedJobs& jobs) {
    if (!tolerant_ && jobs.next_failure() != nullptr) throw Error(*jobs.next_failure());
  });
  return true;
}

bool Settler::pull(Item& item, Position* before) {
  if (!started_) start();
  while (!try_pull(item, before)) {
    flush_before_waiting();
    if (!wait_until_ready()) return false;
  }
  return true;
}

Position Settler::position() const {
  return jobs_.with_storage([](OrderedJobs& jobs) { return jobs.delivered; });
}

void Settler::flush_before_waiting() {
  if (gathering != nullptr) gathering->flush();
}

void Settler::run() {
  gathering = this;
  std::optional<Error> error;
  try {
    if (resuming_) resume();
    for (Item item; input_.pull(item); item = {}) gather(std::move(item));
  } catch (const std::exception&) {
    error = Error::current();
  }
  try {
    flush();  // what came ahead of an error is delivered ahead of it
  } catch (const std::exception&) {
    error = Error::current();
  }
  gathering = nullptr;
  jobs_.close(/*cancel=*/false, std::move(error));
}

void Settler::resume() {
  input_.restore(gathered_.mark);
  Item item;
  for (uint64_t i = 0; i < gathered_.passed; ++i) {
    if (!input_.pull(item)) refuse_shorter_input();
    weight_since_mark_ += std::max<uint64_t>(item.weight, kWeightFloor);
  }
}

void Settler::gather(Item item) {
  weight_since_mark_ += std::max<uint64_t>(item.weight, kWeightFloor);
  pending_.push_back(std::move(item));
  ++gathered_.passed;
  if (weight_since_mark_ >= kWeightBetweenMarks) {
    gathered_ = {input_.save()};
    weight_since_mark_ = 0;
    flush();
  } else if ((pending_.size() + 1) * item_ns_.load(std::memory_order_relaxed) > kTaskNs) {
    flush();
  }
}

void Settler::flush() {
  if (pending_.empty()) return;
  auto job = std::make_shared<Job>();
  job->items = std::exchange(pending_, {});
  job->after = gathered_;
  jobs_.push(job);
  if (std::ranges::all_of(job->items, &Item::is_settled)) {
    complete(*job, 0, 1);
  } else {
    std::vector<Task> tasks = tasks_for(job);
    try {
      runtime_.submit(tasks);
    } catch (const Error&) {
      jobs_.with_storage(
          [](OrderedJobs& jobs) { return jobs.take_all(); });  // it will never be done
      throw;
    }
  }
  const uint64_t cpu_ns = thread_cpu_ns();
  runtime_.statistics()->ordering_ns.add(cpu_ns - std::exchange(cpu_ns_, cpu_ns));
  jobs_.wait_for_room();
}

std::vector<Task> Settler::tasks_for(const std::shared_ptr<Job>& job) {
  const Group* group = job->items.size() == 1 ? job->items.front().get<Group>() : nullptr;
  const size_t rows = group != nullptr ? group->rows.size() : 1;
  const size_t pieces = std::min(rows, item_ns_.load(std::memory_order_relaxed) / kTaskNs);
  std::vector<Task> tasks;
  if (pieces <= 1 || BatchAssembly::goes_whole(*group)) {
    tasks.push_back({[this, job] {
      const Clock::time_point start = Clock::now();
      for (Item& item : job->items) settle(item);
      complete(*job, nanoseconds_since(start), 1);
    }});
    return tasks;
  }
  const auto batch = std::make_shared<SharedBatch>(job, pieces);
  for (size_t piece = 0; piece < pieces; ++piece) {
    tasks.push_back({[this, batch, rows, piece, pieces] {
      const Clock::time_point start = Clock::now();
      batch->assembly.evaluate_rows(rows * piece / pieces, rows * (piece + 1) / pieces);
      batch->busy_ns.add(nanoseconds_since(start));
      if (--batch->unfinished != 0) return;
      const Clock::time_point stacking = Clock::now();
      batch->assembly.finish();
      complete(*batch->job, batch->busy_ns.get() + nanoseconds_since(stacking), pieces);
    }});
  }
  return tasks;
}

// Sizes the window by this job: `prefetch` jobs, and as many more as it takes to give every worker
// two tasks, all within half of the spare memory.
void Settler::complete(Job& job, uint64_t busy_ns, size_t pieces) {
  runtime_.statistics()->assembly_ns.add(busy_ns);
  item_ns_.store(busy_ns / job.items.size(), std::memory_order_relaxed);
  uint64_t bytes = 1;
  for (const Item& item : job.items) bytes += item.weight;
  const RuntimeOptions& options = runtime_.options();
  const size_t for_workers = std::min(2 * options.num_threads / pieces, kBytesForWorkers / bytes);
  const size_t fitting = std::max<uint64_t>(runtime_.spare_memory() / 2 / bytes, 1);
  const size_t window = std::min(options.prefetch + for_workers, fitting);
  job.done = true;
  jobs_.set_capacity(window, /*refill=*/std::clamp<size_t>(for_workers / 2, 1, (window + 1) / 2));
}

}  // namespace feedline
