#include "feedline/engine/workers.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <memory>
#include <utility>

namespace feedline {
namespace {

thread_local size_t current_worker = 0;

// The tasks of a `for_each` own it together, since one may start after the caller has gone.
class SharedLoop {
 public:
  SharedLoop(size_t count, const std::function<void(size_t)>& body) : count_(count), body_(body) {}

  void help() {
    for (size_t index = next_++; index < count_; index = next_++) {
      std::exception_ptr error;
      try {
        body_(index);
      } catch (...) {
        error = std::current_exception();
      }
      const std::lock_guard lock(mutex_);
      if (error) errors_.emplace(index, std::exchange(error, nullptr));
      if (++done_ == count_) all_done_.notify_one();
    }
  }

  void finish() {
    help();
    std::unique_lock lock(mutex_);
    all_done_.wait(lock, [this] { return done_ == count_; });
    if (!errors_.empty()) std::rethrow_exception(std::exchange(errors_, {}).begin()->second);
  }

 private:
  const size_t count_;
  const std::function<void(size_t)>& body_;
  std::atomic<size_t> next_ = 0;
  std::mutex mutex_;  // guards all below
  std::condition_variable all_done_;
  size_t done_ = 0;
  std::map<size_t, std::exception_ptr> errors_;
};

}  // namespace

bool Workers::submit(Task task) {
  std::unique_lock lock(mutex_);
  if (closed_) return false;
  const std::optional<size_t> chosen = task.worker;
  (chosen ? workers_[*chosen].own : task.urgent ? urgent_ : others_).push_back(std::move(task));
  if (idle_.empty()) return true;
  const auto sleeper = chosen ? std::ranges::find(idle_, *chosen) : idle_.end() - 1;
  if (sleeper == idle_.end()) return true;
  Worker& worker = workers_[*sleeper];
  idle_.erase(sleeper);
  lock.unlock();
  worker.wake.notify_one();
  return true;
}

std::optional<Task> Workers::next_task(size_t index) {
  Worker& self = workers_[index];
  std::unique_lock lock(mutex_);
  while (true) {
    for (std::deque<Task>* tasks : {&self.own, &urgent_, &others_}) {
      if (tasks->empty()) continue;
      Task task = std::move(tasks->front());
      tasks->pop_front();
      return task;
    }
    if (closed_) return std::nullopt;
    idle_.push_back(index);
    self.wake.wait(lock);
    std::erase(idle_, index);  // in case nobody woke it
  }
}

void Workers::serve(size_t index) {
  current_worker = index;
  while (const std::optional<Task> task = next_task(index)) task->run();
}

void Workers::for_each(size_t count, const std::function<void(size_t)>& body) {
  const auto loop = std::make_shared<SharedLoop>(count, body);
  for (size_t helper = 1; helper < std::min(count, workers_.size()); ++helper) {
    submit({[loop] { loop->help(); }, /*urgent=*/true});
  }
  loop->finish();
}

void Workers::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  for (Worker& worker : workers_) worker.wake.notify_one();
}

size_t Workers::current() { return current_worker; }

}  // namespace feedline
