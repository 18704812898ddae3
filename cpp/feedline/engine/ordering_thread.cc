#include "feedline/engine/ordering_thread.h"

#include <ctime>

namespace feedline {
namespace {

// Asking for the CPU time is a system call, which a small job would feel.
constexpr std::chrono::milliseconds kBetweenReports(2);

uint64_t thread_cpu_ns() {
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

}  // namespace

void OrderingThread::run(const std::optional<Position>& resume_at) {
  std::optional<Error> error;
  try {
    position_ = jobs_.position();
    if (resume_at) resume(*resume_at);
    Probe* probe = jobs_.runtime().options().probe.get();
    if (probe != nullptr && jobs_.options().is_output) {
      probe->await_replays();
      jobs_.set_position({input_.save(), 0, position_.ordinal});
    } else {
      gather_all();
    }
  } catch (const std::exception&) {
    error = Error::current();
  }
  try {
    submit_job();  // what came ahead of an error is delivered ahead of it
  } catch (const std::exception&) {
    error = Error::current();
  }
  report_time();
  jobs_.close(std::move(error));
}

void OrderingThread::resume(const Position& position) {
  Counter& replays = jobs_.runtime().statistics()->replays;
  std::optional<Error> error;
  replays.add(1);
  try {
    replay(position);
  } catch (const std::exception&) {
    error = Error::current();
  }
  replays.subtract(1);
  if (Probe* probe = jobs_.runtime().options().probe.get()) probe->report(readings, error);
  if (error) throw Error(*error);
}

void OrderingThread::gather_all() {
  // Tickets are of no use unless a worker has something to do for each.
  const Redeemer* redeemer = input_.redeemer();
  if (redeemer != nullptr && redeemer->pending_steps != nullptr) {
    Ticket ticket;
    while (const uint64_t cost = pull(ticket)) {
      gathered_.bytes += ticket.held_bytes();
      gathered_.tickets.push_back(std::exchange(ticket, {}));
      note_gathered(cost);
    }
    return;
  }
  Item item;
  while (const uint64_t cost = pull(item)) {
    if (jobs_.runtime().parts().remote_row_sets > 0) remote_rows_.note(item);
    gathered_.bytes += item.held_bytes();
    gathered_.items.push_back(std::exchange(item, {}));
    note_gathered(cost);
  }
}

void OrderingThread::replay(const Position& position) {
  input_.restore(position.mark, *this);
  Item item;
  for (uint64_t i = 0; i < position.passed; ++i) {
    const uint64_t cost = pull(item);
    if (cost == 0) refuse_shorter_input();
    cost_since_mark_ += cost;
  }
}

uint64_t OrderingThread::pull(Item& item) {
  const uint64_t before = replay_cost();
  return input_.pull(item, *this) ? cost_since(before) : 0;
}

uint64_t OrderingThread::pull(Ticket& ticket) {
  const uint64_t before = replay_cost();
  return input_.pull_tickets({&ticket, 1}, *this) > 0 ? cost_since(before) : 0;
}

uint64_t OrderingThread::cost_since(uint64_t before) const {
  return std::clamp<uint64_t>(replay_cost() - before, kLeastReplayCost, UINT32_MAX);
}

void OrderingThread::note_gathered(uint64_t cost) {
  gathered_.replay_costs.push_back(cost);
  if (jobs_.runtime().options().probe) gathered_.readings.push_back(readings);
  ++position_.passed;
  ++position_.ordinal;
  cost_since_mark_ += cost;
  if (take_mark_request() || cost_since_mark_ >= cost_between_marks(position_.mark)) {
    position_ = {input_.save(), 0, position_.ordinal};
    cost_since_mark_ = 0;
    submit_job();  // a job has one position, so a mark ends it
  } else if (jobs_.flow().is_full(gathered_.replay_costs.size(), gathered_.bytes) &&
             !remote_rows_.wants_more()) {
    submit_job();
  }
}

void OrderingThread::submit_job() {
  const size_t count = gathered_.replay_costs.size();
  if (count == 0) return;
  const size_t tickets = gathered_.tickets.size();
  gathered_.items.resize(count);
  gathered_.redeemer = input_.redeemer();
  const bool is_one_batch = count == 1 && gathered_.items.front().get<PendingBatch>() != nullptr;
  gathered_.after = position_;
  gathered_.early_reads = remote_rows_.request(jobs_.flow().share());
  auto job = (is_one_batch ? batch_job : element_job)(jobs_, std::exchange(gathered_, {}));
  gathered_.items.reserve(count - tickets);
  gathered_.tickets.reserve(tickets);
  gathered_.replay_costs.reserve(count);
  if (Clock::now() >= next_report_) report_time();
  jobs_.push(std::move(job));
}

void OrderingThread::report_time() {
  const uint64_t cpu_ns = thread_cpu_ns();
  jobs_.runtime().statistics()->ordering_ns.add(cpu_ns - std::exchange(cpu_ns_, cpu_ns));
  next_report_ = Clock::now() + kBetweenReports;
}

}  // namespace feedline
