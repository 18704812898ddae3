// What the stages of one feed share: the workers, the memory limit and the signal to stop.
#pragma once

#include <deque>

#include "feedline/engine/meter.h"
#include "feedline/engine/threads.h"
#include "feedline/queue/bounded_queue.h"

namespace feedline {

struct RuntimeOptions {
  size_t num_threads = 1;
  size_t prefetch = 2;
  uint64_t memory_limit = UINT64_MAX;
};

// What outlives a feed's stages, so that it can be read after the end.
struct Statistics {
  std::deque<Meter> meters;  // not added to once the feed runs
  Counter ordering_ns;       // CPU time of the threads that decide the order
  Counter assembly_ns;       // the workers' time on jobs, steps included
  Counter consumer_waiting_ns;
  Counter converting_ns;  // on the consumer's thread, from values to its own objects
  // What `skip_errors` dropped, until the consumer logs it.
  BoundedQueue<FifoStorage<Error>> skipped{10'000};
};

// Work for a worker. It must not throw. Every task that was accepted is run, even after `stop`.
struct Task {
  std::function<void()> run;
  bool urgent = false;  // an ordering thread is about to wait for it
};

// Owned by the feed and by each of its threads, and the owner of the stages in turn.
class Runtime : public std::enable_shared_from_this<Runtime> {
 public:
  explicit Runtime(RuntimeOptions options) : options_(options) {}

  const RuntimeOptions& options() const { return options_; }
  const std::shared_ptr<Statistics>& statistics() const { return statistics_; }

  // These three build the feed, before `start`.
  Meter& add_meter() { return statistics_->meters.emplace_back(); }
  template <class T, class... Args>
  T& make(Args&&... args) {
    auto part = std::make_shared<T>(std::forward<Args>(args)...);
    parts_.push_back(part);
    return *part;
  }
  void on_stop(std::function<void()> wake) { wakers_.push_back(std::move(wake)); }

  void start();
  // Ends the threads; see `Threads::stop`. May be repeated, from any thread.
  void stop();

  // These three throw kCancelled after `stop`. So does `Interrupt::check` on the feed's threads.
  void spawn(const char* name, std::function<void()> body);
  void submit(std::span<Task> tasks);
  void check_running() const;

  // What the pools leave of the memory limit.
  uint64_t spare_memory() const;

 private:
  class TaskPool {
   public:
    using In = Task;
    using Out = Task;
    size_t size() const { return urgent_.size() + others_.size(); }
    size_t ready() const { return size(); }
    size_t reserve() const { return 0; }
    void push(Task task) { (task.urgent ? urgent_ : others_).push(std::move(task)); }
    Task pop() { return (urgent_.size() > 0 ? urgent_ : others_).pop(); }

   private:
    FifoStorage<Task> urgent_;
    FifoStorage<Task> others_;
  };

  void work();

  const RuntimeOptions options_;
  const std::shared_ptr<Statistics> statistics_ = std::make_shared<Statistics>();
  std::vector<std::shared_ptr<void>> parts_;
  std::vector<std::function<void()>> wakers_;
  std::atomic<bool> stopped_ = false;
  // Those who submit keep their own tasks bounded.
  BoundedQueue<TaskPool> tasks_{BoundedQueue<TaskPool>::kUnbounded};
  Threads threads_;
};

}  // namespace feedline
