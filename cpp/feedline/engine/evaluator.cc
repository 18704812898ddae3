#include "feedline/engine/evaluator.h"

namespace feedline {

void Evaluator::restore(const Position& position) {
  thread_.resume_at(position);
  jobs_.set_position(position);
  if (Probe* probe = jobs_.runtime().options().probe.get()) probe->expect_replay();
}

void Evaluator::start() {
  jobs_.runtime().spawn("feedline-order", [this] { thread_.run(); });
}

void EvaluatedInput::restore(const State& state, Driver& driver) {
  evaluator_.restore(Position::load(state));
  // A probe needs the thread's report even if nothing is pulled.
  if (evaluator_.jobs().runtime().options().probe) keep_working(driver);
}

size_t EvaluatedInput::pull_tickets(std::span<Ticket> tickets, Driver& driver) {
  if (next_ == taken_.end && !take_more(driver)) return 0;
  const size_t most = std::min(tickets.size(), taken_.end - next_);
  size_t count = 0;
  for (bool has_failed = false; count < most && !has_failed; ++count) {
    Ticket& result = taken_.job->results[next_];
    has_failed = is_failure(result);
    if (has_failed && count > 0) break;
    advance(result.held_bytes(), driver);
    swap(tickets[count], result);
  }
  return count;
}

void EvaluatedInput::keep_working(Driver& driver) {
  if (shares_thread_) return evaluator_.fill_queue(driver);
  if (!std::exchange(started_, true)) evaluator_.start();
}

Position EvaluatedInput::position() const {
  return next_ < taken_.end ? position_at(next_) : evaluator_.jobs().position();
}

bool EvaluatedInput::take_more(Driver& driver) {
  if (taken_.job) std::exchange(taken_.job, nullptr)->release(std::exchange(pulled_bytes_, 0));
  JobQueue& jobs = evaluator_.jobs();
  while (true) {
    keep_working(driver);
    if (std::optional<Delivery> delivery = jobs.try_take(SIZE_MAX)) {
      taken_ = std::move(*delivery);
      next_ = taken_.begin;
      keep_working(driver);
      return true;
    }
    driver.before_waiting();
    if (!jobs.wait_until_ready({})) return false;
  }
}

}  // namespace feedline
