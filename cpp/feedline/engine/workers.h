// The tasks that wait for a feed's workers.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

namespace feedline {

// Work for a worker. It must not throw, and must not wait for another task to start.
struct Task {
  std::function<void()> run;
  bool urgent = false;                // an ordering thread is about to wait for it
  std::optional<size_t> worker = {};  // the only one that may run it
};

// Safe on any number of threads. It has no bound, since those who submit keep their own tasks
// bounded. The worker that went idle last is woken first: its caches are warm, and under a light
// load the others never touch their stacks and heaps.
class Workers {
 public:
  explicit Workers(size_t count) : workers_(count) {}

  // Returns false after `close`. A task that was accepted is run, even if `close` follows.
  bool submit(Task task);

  // The body of the thread of worker `index`. It returns once the queue is closed and empty.
  void serve(size_t index);

  // Calls `body` for each index below `count`, on the calling thread and on any workers that come
  // free meanwhile. It throws the error of the lowest index that had one.
  void for_each(size_t count, const std::function<void(size_t)>& body);
  void close();

  // The index of the calling worker.
  static size_t current();

 private:
  struct Worker {
    std::deque<Task> own;
    std::condition_variable wake;
  };

  std::optional<Task> next_task(size_t index);

  std::mutex mutex_;  // guards all below
  std::vector<Worker> workers_;
  std::vector<size_t> idle_;
  std::deque<Task> urgent_;
  std::deque<Task> others_;
  bool closed_ = false;
};

}  // namespace feedline
