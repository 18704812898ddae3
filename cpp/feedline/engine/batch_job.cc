// A job of one batch, whose rows may be shared out among several workers.

#include "feedline/engine/batch_assembly.h"
#include "feedline/engine/evaluate.h"
#include "feedline/engine/job_queue.h"
#include "feedline/engine/runs.h"
#include "feedline/memory/task_memory.h"

namespace feedline {
namespace {

// Its first task does what can be done by columns, and starts tasks for the rows if any are left.
// The last of those to end stacks them.
class BatchJob final : public Job {
 public:
  using Job::Job;

  void start() override { submit(kFirstTask, /*urgent=*/false); }

 private:
  static constexpr Range kFirstTask = {0, 0};

  Item& item() { return input.items.front(); }
  std::vector<Item>& rows() { return item().get<PendingBatch>()->rows; }

  // NOLINTNEXTLINE(bugprone-exception-escape): a job is always shared, so its weak pointer holds
  void work(Range range) noexcept override {
    TaskMemory memory(queue_.runtime().budget());
    std::optional<Timed> timed(busy_ns_);
    if (range.end == kFirstTask.end) {
      if (!room_or_park(
              [this](bool anyway) { return reserve(queue_.flow().expected_result(), anyway); },
              range))
        return;
      range = begin_assembly();
    }
    for (size_t row = range.begin; row < range.end; ++row) {
      const uint64_t expected = largest_row_.load(std::memory_order_relaxed);
      if (!room_or_park([&](bool anyway) { return claim(expected, anyway); }, {row, range.end}))
        return;
      if (row == range.begin) load_together(std::span(rows()).subspan(row, range.end - row));
      advance_by_runs(std::span(rows()).subspan(row, range.end - row));
      const uint64_t bytes = assembly_->evaluate_row(row);
      correct_claim(expected, bytes);
      memory.forget_charges();
      row_bytes_.add(bytes);
      if (bytes > expected) largest_row_.store(bytes, std::memory_order_relaxed);
    }
    timed.reset();
    if (--unfinished_ == 0) finish_batch();
  }

  // Runs `get_room`, or else parks `rest` and returns false.
  template <class GetRoom>
  bool room_or_park(const GetRoom& get_room, Range rest) {
    return get_room(false) || (!park(0, rest) && get_room(true));
  }

  // Returns the rows that are left for the calling task.
  Range begin_assembly() {
    if (!attempt(item(), [this] { assembly_.emplace(*item().get<PendingBatch>()); })) return {};
    const size_t count = assembly_->rows_left();
    if (count == 0) return {};
    tasks_ = queue_.flow().tasks_for(count);
    // Each task makes one call to such a source, so there are no more than can run at once.
    if (awaits_load_of_many(rows().front()))
      tasks_ = std::min(tasks_, queue_.runtime().options().num_threads);
    unfinished_ = tasks_;
    for (size_t task = 1; task < tasks_; ++task) {
      submit({count * task / tasks_, count * (task + 1) / tasks_}, /*urgent=*/false);
    }
    return {0, count / tasks_};
  }

  void finish_batch() {
    if (assembly_) {
      const Timed timed(busy_ns_);
      attempt(item(), [this] {
        Value batch = assembly_->finish();
        assembly_.reset();
        finish(item(), apply_steps(std::move(batch), {item()}));
      });
    }
    drop_locals(item());
    const uint64_t bytes = item().approx_bytes;
    correct_claim(input.bytes + row_bytes_.get(), bytes);
    complete(tasks_, bytes, std::max(bytes, row_bytes_.get()));
  }

  std::optional<BatchAssembly> assembly_;
  size_t tasks_ = 1;
  std::atomic<size_t> unfinished_ = 1;
  std::atomic<uint64_t> largest_row_ = 0;
  Counter row_bytes_;  // of the results so far
};

}  // namespace

std::shared_ptr<Job> batch_job(JobQueue& queue, JobInput input) {
  return std::make_shared<BatchJob>(queue, std::move(input));
}

}  // namespace feedline
