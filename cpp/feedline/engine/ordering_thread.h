// The thread that drives a chain of stages, and gathers their elements into jobs.
#pragma once

#include "feedline/engine/job_queue.h"
#include "feedline/engine/remote_rows.h"
#include "feedline/engine/stage.h"

namespace feedline {

// It also takes the marks. Each job carries the position after its last element, so a state is
// always that of the element delivered, and no thread has to stop for one.
//
// It closes the queue at the end of the input, or with the error that a stage threw.
class OrderingThread final : public Driver {
 public:
  // `input` and `jobs` must outlive the thread.
  OrderingThread(Stage& input, JobQueue& jobs);

  // Makes it first replay the input up to `position`.
  void resume_at(const Position& position) { resume_at_ = position; }

  // The body of a thread of its own.
  void run();

  // In place of `run`, the thread that takes the jobs may call this whenever it has taken some.
  void fill_queue(Driver& consumer);

  void before_waiting() override;

 private:
  void begin();
  void resume(const Position& position);
  void replay(const Position& position);
  // False at the end of the input.
  bool gather_one();
  bool pass_others_turns();
  // These pull an element, and return what a replay of it would cost; or 0 at the end.
  uint64_t pull(Item& item);
  uint64_t pull(Ticket& ticket);
  uint64_t cost_since(uint64_t before) const;
  // Call it when an element has been added to `gathered_`.
  void note_gathered(uint64_t cost);
  // Moves the position on by an element, and says whether it has taken a mark.
  bool advance(uint64_t cost);
  void submit_job();
  void report_time();

  Stage& input_;
  JobQueue& jobs_;
  const bool takes_tickets_;
  std::optional<Position> resume_at_;
  Driver* consumer_ = nullptr;  // null on a thread of its own
  bool has_begun_ = false;
  bool has_ended_ = false;
  bool is_queue_full_ = false;
  JobInput gathered_;
  RemoteRows remote_rows_;  // of `gathered_`
  Position position_;       // after the last element pulled
  uint64_t cost_since_mark_ = 0;
  uint64_t others_turns_;  // that come next
  uint64_t cpu_ns_ = 0;    // of this thread, as last reported
  Clock::time_point next_report_;
};

}  // namespace feedline
