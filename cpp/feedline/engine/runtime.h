// What the stages of one feed share: the workers, the memory budget and the signal to stop.
#pragma once

#include <deque>

#include "feedline/engine/meter.h"
#include "feedline/engine/probe.h"
#include "feedline/engine/row_packer.h"
#include "feedline/engine/threads.h"
#include "feedline/engine/workers.h"
#include "feedline/io/disk_cache.h"
#include "feedline/memory/budget.h"
#include "feedline/queue/bounded_queue.h"

namespace feedline {

struct RuntimeOptions {
  size_t num_threads = 1;
  size_t prefetch = 2;
  uint64_t memory_limit = UINT64_MAX;
  // Set if `memory_limit` is only a default. Pools that pass it then get a warning, and a pool is
  // refused only if it is larger than this by itself.
  std::optional<uint64_t> largest_pool = {};
  // How long a task should take: long enough to dwarf a wake-up, and short enough to share out
  // evenly.
  uint64_t task_ns = 300'000;
  // If this is set, the feed only finds out where a saved state stands; see probe.h.
  std::shared_ptr<Probe> probe = nullptr;
  // For all that the feed's threads read from stores.
  DiskCachePtr disk_cache = nullptr;
};

// What outlives a feed's stages, so that it can be read after the end.
struct Statistics {
  std::deque<Meter> meters;  // not added to once the feed runs
  Counter ordering_ns;       // CPU time of the threads that decide the order
  Counter assembly_ns;       // the workers' time on jobs, steps included
  Counter replays;           // the threads that are still on their way to a saved position
  Counter consumer_waiting_ns;
  Counter converting_ns;  // on the consumer's thread, from values to its own objects
  // What `skip_errors` dropped, and other warnings. They wait here until the consumer logs them.
  BoundedQueue<FifoStorage<Error>> skipped{10'000};
  BoundedQueue<FifoStorage<std::string>> warnings{100};
};

// How many parts of each kind a feed has. They are counted while it is built, and those of one kind
// then divide a share of the budget among them.
struct PartCounts {
  uint32_t sources = 0;
  size_t evaluators = 0;
  size_t open_files = 0;
  size_t remote_row_sets = 0;
};

// The feed and each of its threads own the runtime together, and it owns the stages. So a thread
// that is stuck in a callable keeps alive all that it may still use.
class Runtime : public std::enable_shared_from_this<Runtime> {
 public:
  explicit Runtime(const RuntimeOptions& options)
      : options_(options), budget_(options.memory_limit), workers_(options.num_threads) {}

  // Each part may refer to those made before it, so they go in the reverse order.
  ~Runtime() {
    while (!owned_.empty()) owned_.pop_back();
  }

  const RuntimeOptions& options() const { return options_; }
  const std::shared_ptr<Statistics>& statistics() const { return statistics_; }
  Budget& budget() { return budget_; }
  Workers& workers() { return workers_; }
  RowPacker& row_packer() { return row_packer_; }

  // These build the feed. They are for one thread, before `start`; `parts` may be read after it.
  PartCounts& parts() { return part_counts_; }
  Meter& add_meter() { return statistics_->meters.emplace_back(); }
  template <class T, class... Args>
  T& make(Args&&... args) {
    auto part = std::make_shared<T>(std::forward<Args>(args)...);
    owned_.push_back(part);
    return *part;
  }
  // `stop` calls `wake`, which must end the waits of the part that gave it.
  void on_stop(std::function<void()> wake) { wakers_.push_back(std::move(wake)); }

  // Starts the workers.
  void start();

  // Ends the threads; see `Threads::stop`. It may be repeated, from any thread.
  void stop();

  // These three throw kCancelled after `stop`. So does `Interrupt::check` on the feed's threads.
  void spawn(const char* name, std::function<void()> body);
  void submit(Task task);
  void check_running() const;

  // Has the consumer log `text`. Safe on any thread.
  void warn(std::string text) { statistics_->warnings.try_push(text); }

  // True for the first caller only, so that pools beyond a default limit give one warning.
  bool is_first_overdraft() { return !overdrawn_.exchange(true); }

 private:
  const RuntimeOptions options_;
  const std::shared_ptr<Statistics> statistics_ = std::make_shared<Statistics>();
  Budget budget_;  // ahead of the parts, which hold leases
  RowPacker row_packer_;
  PartCounts part_counts_;
  std::vector<std::shared_ptr<void>> owned_;
  std::vector<std::function<void()>> wakers_;
  std::atomic<bool> stopped_ = false;
  std::atomic<bool> overdrawn_ = false;
  Workers workers_;
  Threads threads_;
};

}  // namespace feedline
