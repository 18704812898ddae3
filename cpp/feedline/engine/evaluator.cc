#include "feedline/engine/evaluator.h"

namespace feedline {

void Evaluator::restore(const Position& position) {
  resume_at_ = position;
  jobs_.set_position(position);
  if (Probe* probe = jobs_.runtime().options().probe.get()) probe->expect_replay();
}

void Evaluator::start() {
  jobs_.runtime().spawn("feedline-order", [this] { thread_.run(resume_at_); });
}

void EvaluatedInput::restore(const State& state) {
  evaluator_.restore(Position::load(state));
  // A probe needs the thread's report even if nothing is pulled.
  started_ = evaluator_.jobs().runtime().options().probe != nullptr;
  if (started_) evaluator_.start();
}

Position EvaluatedInput::position() const {
  return next_ < taken_.end ? position_at(next_) : evaluator_.jobs().position();
}

bool EvaluatedInput::take_more(Driver& driver) {
  if (!std::exchange(started_, true)) evaluator_.start();
  if (taken_.job) std::exchange(taken_.job, nullptr)->release(std::exchange(pulled_bytes_, 0));
  JobQueue& jobs = evaluator_.jobs();
  while (true) {
    if (std::optional<Delivery> delivery = jobs.try_take(SIZE_MAX)) {
      taken_ = std::move(*delivery);
      next_ = taken_.begin;
      return true;
    }
    driver.before_waiting();
    if (!jobs.wait_until_ready({})) return false;
  }
}

}  // namespace feedline
