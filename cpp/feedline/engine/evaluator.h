// Turns handles into values: where the one thread that decides the order meets the many that work.
#pragma once

#include "feedline/engine/ordering_thread.h"

namespace feedline {

// Drives its input by an `OrderingThread`, has the workers evaluate the elements, and
// hands them out in order through a `JobQueue`. One ends every feed, and one stands ahead of each
// stage that must see values.
class Evaluator {
 public:
  // `input` must belong to `runtime`, and so must this.
  Evaluator(Runtime& runtime, Stage& input, EvaluatorOptions options)
      : jobs_(runtime, options, {input.save()}), thread_(input, jobs_) {}

  // Makes the thread begin at `position`. Call it before `start`.
  void restore(const Position& position);
  void start();
  // In place of `start`; see `OrderingThread::fill_queue`.
  void fill_queue(Driver& consumer) { thread_.fill_queue(consumer); }

  JobQueue& jobs() { return jobs_; }

 private:
  JobQueue jobs_;
  OrderingThread thread_;
};

// The input of a stage that must see values. It is for that stage's thread alone, and takes a whole
// job's elements under one lock.
class EvaluatedInput {
 public:
  EvaluatedInput(const StageSetup& setup, Stage& input, EvaluatorOptions options)
      : evaluator_(setup.runtime.make<Evaluator>(setup.runtime, input, options)),
        shares_thread_(setup.shares_thread) {}

  // `state` is what `Position::save` gave.
  void restore(const State& state, Driver& driver);

  // As `Stage::pull`. The first call starts the evaluator.
  bool pull(Item& item, Driver& driver) {
    if (next_ == taken_.end && !take_more(driver)) return false;
    item = std::move(taken_.job->input.items[next_]);
    advance(item.held_bytes(), driver);
    return true;
  }

  // As `Stage::pull_tickets`, in place of `pull` if it `gives_tickets`. A failure comes alone.
  size_t pull_tickets(std::span<Ticket> tickets, Driver& driver);

  // The position after the element that was pulled last.
  Position position() const;

  // The position ahead of it. One must have been pulled.
  Position position_before() const { return position_at(next_ - 1); }

 private:
  void advance(uint64_t bytes, Driver& driver) {
    const JobInput& input = taken_.job->input;
    driver.add_replay_cost(input.replay_costs[next_]);
    if (!input.readings.empty()) driver.readings.note(input.readings[next_]);
    pulled_bytes_ += bytes;
    ++next_;
  }
  void keep_working(Driver& driver);
  bool take_more(Driver& driver);
  Position position_at(size_t index) const {
    return {taken_.before.mark, taken_.before.passed + (index - taken_.begin)};
  }

  Evaluator& evaluator_;
  const bool shares_thread_;
  bool started_ = false;
  Delivery taken_;
  size_t next_ = 0;  // in the job of `taken_`
  uint64_t pulled_bytes_ = 0;
};

}  // namespace feedline
