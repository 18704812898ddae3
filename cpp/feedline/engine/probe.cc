#include "feedline/engine/probe.h"

#include <algorithm>

#include "feedline/base/wait.h"

namespace feedline {

void Readings::note(size_t gauge, Progress progress) {
  if (gauge >= all_.size()) all_.resize(gauge + 1);
  Progress& known = all_[gauge];
  known = {std::max(known.count, progress.count), std::max(known.epochs, progress.epochs)};
}

void Readings::note(const Readings& other) {
  for (size_t gauge = 0; gauge < other.all_.size(); ++gauge) note(gauge, other.all_[gauge]);
}

void Probe::expect_replay() {
  const std::lock_guard lock(mutex_);
  ++expected_;
}

void Probe::report(const Readings& readings, std::optional<Error> error) {
  const std::lock_guard lock(mutex_);
  readings_.note(readings);
  if (!error_) error_.swap(error);
  --expected_;
  reported_.notify_all();
}

void Probe::await_replays() {
  while (true) {
    Interrupt::check();
    std::unique_lock lock(mutex_);
    if (!reported_.wait_for(lock, kWaitSlice, [this] { return expected_ == 0; })) continue;
    if (error_) throw Error(*error_);
    return;
  }
}

Readings Probe::readings() const {
  const std::lock_guard lock(mutex_);
  return readings_;
}

}  // namespace feedline
