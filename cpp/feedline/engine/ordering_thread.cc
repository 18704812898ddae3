#include "feedline/engine/ordering_thread.h"

#include <ctime>

namespace feedline {
namespace {

// Asking for the CPU time is a system call, which a small job would feel.
constexpr std::chrono::milliseconds kBetweenReports(2);

// An item, and the box and the ticket that it may come from or go to.
constexpr uint64_t kJobBytesForAHandle = 2 * sizeof(Item) + sizeof(Ticket);

uint64_t thread_cpu_ns() {
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

// Tickets are of no use unless a worker has something to do for each.
bool has_tickets_with_steps(const Stage& stage) {
  return stage.redeemer() != nullptr &&
         std::ranges::any_of(stage.redeemer()->routes, &Redeemer::Route::pending_steps);
}

}  // namespace

OrderingThread::OrderingThread(Stage& input, JobQueue& jobs)
    : input_(input),
      jobs_(jobs),
      takes_tickets_(has_tickets_with_steps(input)),
      others_turns_(jobs.options().turns.value_or(Turns()).ahead) {}

void OrderingThread::fill_queue(Driver& consumer) {
  consumer_ = &consumer;
  is_queue_full_ = jobs_.is_full();
  if (!has_ended_ && !is_queue_full_) run();
}

void OrderingThread::before_waiting() {
  submit_job();
  if (consumer_ != nullptr) consumer_->before_waiting();
}

void OrderingThread::run() {
  std::optional<Error> error;
  try {
    if (!std::exchange(has_begun_, true)) begin();
    while (!has_ended_ && !is_queue_full_) has_ended_ = !gather_one();
  } catch (const std::exception&) {
    error = Error::current();
  }
  try {
    submit_job();  // what came ahead of an error is delivered ahead of it
  } catch (const std::exception&) {
    error = Error::current();
  }
  has_ended_ = has_ended_ || error;
  if (!has_ended_) return;
  report_time();
  jobs_.close(std::move(error));
}

void OrderingThread::begin() {
  position_ = jobs_.position();
  if (resume_at_) resume(*resume_at_);
  Probe* probe = jobs_.runtime().options().probe.get();
  if (probe == nullptr || !jobs_.options().is_output) return;
  probe->await_replays();
  jobs_.set_position({input_.save(), 0, position_.ordinal});
  has_ended_ = true;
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

bool OrderingThread::pass_others_turns() {
  for (Item item; others_turns_ > 0; --others_turns_) {
    const uint64_t cost = pull(item);
    if (cost == 0) return false;
    advance(cost);
  }
  others_turns_ = jobs_.options().turns->between;
  return true;
}

bool OrderingThread::gather_one() {
  if (jobs_.options().turns && !pass_others_turns()) return false;
  uint64_t cost = 0;
  if (takes_tickets_) {
    Ticket ticket;
    if ((cost = pull(ticket)) == 0) return false;
    gathered_.bytes += ticket.held_bytes();
    gathered_.tickets.push_back(std::move(ticket));
  } else {
    Item item;
    if ((cost = pull(item)) == 0) return false;
    if (jobs_.runtime().parts().remote_row_sets > 0) remote_rows_.note(item);
    gathered_.bytes += item.held_bytes();
    gathered_.items.push_back(std::move(item));
  }
  note_gathered(cost);
  return true;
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
  gathered_.bytes += kJobBytesForAHandle;
  if (jobs_.runtime().options().probe) gathered_.readings.push_back(readings);
  if (jobs_.options().turns) gathered_.before = position_;
  // A job has one position, so a mark ends it, and so does a gap.
  if (advance(cost) || gathered_.before ||
      (jobs_.flow().is_full(gathered_.replay_costs.size(), gathered_.bytes) &&
       !remote_rows_.wants_more())) {
    submit_job();
  }
}

bool OrderingThread::advance(uint64_t cost) {
  ++position_.passed;
  ++position_.ordinal;
  cost_since_mark_ += cost;
  if (!take_mark_request() && cost_since_mark_ < cost_between_marks(position_.mark)) return false;
  position_ = {input_.save(), 0, position_.ordinal};
  cost_since_mark_ = 0;
  return true;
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
  if (consumer_ == nullptr) return jobs_.wait_for_room();
  is_queue_full_ = jobs_.is_full();
}

void OrderingThread::report_time() {
  if (consumer_ != nullptr) return;  // whose thread reports it
  const uint64_t cpu_ns = thread_cpu_ns();
  jobs_.runtime().statistics()->ordering_ns.add(cpu_ns - std::exchange(cpu_ns_, cpu_ns));
  next_report_ = Clock::now() + kBetweenReports;
}

}  // namespace feedline
