#include "feedline/engine/workers.h"

#include <algorithm>

namespace feedline {
namespace {

thread_local size_t current_worker = 0;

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

void Workers::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  for (Worker& worker : workers_) worker.wake.notify_one();
}

size_t Workers::current() { return current_worker; }

}  // namespace feedline
