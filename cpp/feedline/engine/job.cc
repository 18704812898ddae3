#include "feedline/engine/job.h"

#include "feedline/engine/job_queue.h"

namespace feedline {
namespace {

// Small results are leased this many bytes at a time, since all workers share the budget's counter.
constexpr uint64_t kLeaseStep = 32 << 10;

}  // namespace

Job::Job(JobQueue& queue, JobInput input) : input(std::move(input)), queue_(queue) {
  if (queue.options().gives_tickets) results.resize(this->input.items.size());
  claim(this->input.bytes + early_bytes(), /*anyway=*/true);
}

Job::~Job() { set_lease(0); }

void Job::submit(Range range, bool urgent) {
  queue_.runtime().workers().submit({[self = shared_from_this(), range] {
                                       const EarlyReads::InUse in_use(
                                           self->input.early_reads.get());
                                       self->work(range);
                                     },
                                     urgent});
}

bool Job::is_awaited() const { return queue_.is_awaited(*this); }

void Job::set_lease(uint64_t bytes) {
  queue_.flow().lease().add(bytes - std::exchange(leased_, bytes));
}

bool Job::reserve(uint64_t bytes, bool anyway) {
  const std::lock_guard lock(mutex_);
  if (claimed_ + bytes <= leased_) return true;
  if (!anyway && !queue_.flow().has_room(claimed_ + bytes - leased_)) return false;
  set_lease(claimed_ + bytes);
  return true;
}

bool Job::claim(uint64_t bytes, bool anyway) {
  const std::lock_guard lock(mutex_);
  if (claimed_ + bytes >= leased_) {
    const uint64_t lacking = claimed_ + bytes - leased_;
    if (queue_.flow().has_room(lacking + kLeaseStep)) {
      set_lease(leased_ + lacking + kLeaseStep);
    } else if (anyway || queue_.flow().has_room(lacking)) {
      set_lease(leased_ + lacking);
    } else {
      return false;
    }
  }
  claimed_ += bytes;
  return true;
}

void Job::correct_claim(uint64_t claimed, uint64_t actual) {
  const std::lock_guard lock(mutex_);
  claimed_ += actual - claimed;
  if (claimed_ > leased_) set_lease(claimed_);
}

void Job::release(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  bytes = std::min(bytes, claimed_);
  claimed_ -= bytes;
  set_lease(leased_ - bytes);
}

void Job::drop_reserve() {
  const std::lock_guard lock(mutex_);
  set_lease(claimed_);
}

void Job::box_results(size_t ready) {
  if (results.empty()) return;
  constexpr size_t kAhead = 8;
  for (; boxed_ < ready; ++boxed_) {
    if (boxed_ + kAhead < ready) input.items[boxed_ + kAhead].bytes.prefetch();
    std::construct_at(&results[boxed_], std::move(input.items[boxed_]));  // over an empty one
  }
}

bool Job::park(size_t ready, Range rest) {
  drop_reserve();
  box_results(ready);
  return queue_.park(*this, ready, rest);
}

void Job::complete(size_t tasks, uint64_t result_bytes, uint64_t largest_result) {
  const uint64_t input_bytes = input.bytes + early_bytes();
  const size_t requests = input.early_reads ? input.early_reads->request_count() : 0;
  const size_t most_in_flight = input.early_reads ? input.early_reads->most_in_flight() : 0;
  correct_claim(early_bytes(), 0);
  if (input.early_reads) input.early_reads->clear();
  drop_reserve();
  box_results(input.items.size());
  queue_.runtime().statistics()->assembly_ns.add(busy_ns_.get());
  queue_.flow().note_job({input.items.size(), tasks, busy_ns_.get(), input_bytes, result_bytes,
                          largest_result, requests, most_in_flight});
  queue_.complete(*this);
}

void Job::drop_locals(const Item& item) const {
  const Error* failure = queue_.options().tolerant && item.payload ? item.failure() : nullptr;
  if (failure != nullptr && failure->cause) failure->cause->drop_locals();
}

void Job::finish(Item& item, Value value) const {
  if (const Finisher* finisher = queue_.options().finisher) {
    finisher->finish(item, std::move(value), *this);
  } else {
    item.hold(std::move(value));
  }
}

}  // namespace feedline
