// The queue behind both the public queue classes and every hand-off inside a stream.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "feedline/queue/storage.h"
#include "feedline/queue/wait_list.h"

namespace feedline {

// Safe on any number of threads. Producers are served in order of arrival, and so are consumers. A
// wait that ends in a timeout (kDeadlineExceeded) or an interrupt has taken nothing.
//
// A `Storage` holds the elements. It has the types `In` and `Out`, `push` and `pop`, and three
// counts: `size`, which is set against the capacity; `ready`, how many could be popped now; and
// `reserve`, how many must stay while more may come.
template <class Storage>
class BoundedQueue {
 public:
  using In = typename Storage::In;
  using Out = typename Storage::Out;

  static constexpr size_t kUnbounded = SIZE_MAX;

  explicit BoundedQueue(size_t capacity, Storage storage = {})
      : storage_(std::move(storage)), capacity_(capacity) {}

  // Moves from `items` in order, with no other producer's in between, and counts them in `pushed`.
  // Throws kCancelled if the queue was closed before the call, or is cancelled during it.
  void push_many(std::span<In> items, size_t& pushed, Deadline deadline = {}) {
    Guard guard(*this);
    if (closed_) fail(Code::kCancelled, "the queue is closed");
    WaitList::Ticket ticket(producers_, 0);
    const Offer offer(*this, items, pushed);
    for (admit(); !offer.is_taken(); admit()) {
      if (cancelled_) fail(Code::kCancelled, "the queue was closed while the enqueue waited");
      wake_consumer();
      ticket.wait(guard.lock, deadline);
    }
  }

  void push(In item, Deadline deadline = {}) {
    size_t pushed = 0;
    push_many({&item, 1}, pushed, deadline);
  }

  // Lets a lone producer put off making an element until there is room for it, or a close.
  void wait_for_room() {
    Guard guard(*this);
    if (has_room()) return;
    for (WaitList::Ticket ticket(producers_, 0); !cancelled_ && !has_room();)
      ticket.wait(guard.lock, {});
  }

  // Moves from `item` only if `push` would succeed without waiting.
  bool try_push(In& item) {
    const Guard guard(*this);
    if (closed_ || !producers_.empty() || !has_room()) return false;
    storage_.push(std::move(item));
    return true;
  }

  // Empty at the end of a closed queue, where the error that it was closed with is thrown instead.
  std::optional<Out> pop(Deadline deadline = {}) {
    Guard guard(*this);
    if (!await(guard, 1, 1, deadline)) return std::nullopt;
    return pop_and_admit();
  }

  // Takes `most` elements at once; the capacity stretches to fit them while it waits. A closed
  // queue gives what it has if that is at least `least`, and otherwise ends as in `pop`. If
  // `check(elements)` throws, they stay in the queue.
  template <class Check>
  std::optional<std::vector<Out>> pop_many(size_t least, size_t most, Deadline deadline,
                                           const Check& check) {
    Guard guard(*this);
    if (!await(guard, least, most, deadline)) return std::nullopt;
    std::vector<Out> items;
    items.reserve(std::min(most, storage_.size()));
    while (items.size() < most && storage_.size() > 0) items.push_back(storage_.pop());
    try {
      check(items);
    } catch (...) {
      for (; !items.empty(); items.pop_back()) storage_.unpop(std::move(items.back()));
      throw;
    }
    admit();
    return items;
  }

  // Waits as `pop` would, but takes nothing. False at the end.
  bool wait_until_ready(Deadline deadline = {}) {
    Guard guard(*this);
    return await(guard, 1, 1, deadline);
  }

  // Never waits. `overtake` lets a running thread go ahead of sleeping ones, which saves a wake-up.
  std::optional<Out> try_pop(bool overtake = false) {
    const Guard guard(*this);
    if (!(overtake || consumers_.empty()) || available() == 0) return std::nullopt;
    return pop_and_admit();
  }

  // Never blocks, and may be repeated. Waiting producers may finish unless `cancel` is set;
  // consumers see the end after them. The first `error` replaces a clean end.
  void close(bool cancel = false, std::optional<Error> error = {}) {
    const Guard guard(*this);
    closed_ = true;
    cancelled_ = cancelled_ || cancel;
    if (!error_) error_.swap(error);
    if (cancel) producers_.wake_all();
  }

  // A waiting producer sleeps on until `refill` places are free, and so wakes less often.
  void set_capacity(size_t capacity, size_t refill = 1) {
    const Guard guard(*this);
    capacity_ = capacity;
    refill_ = refill;
  }

  // Runs `use(storage)` under the lock, then wakes whoever can go on.
  template <class Use>
  auto with_storage(const Use& use) {
    const Guard guard(*this);
    return use(storage_);
  }

  size_t size() const {
    const std::lock_guard lock(mutex_);
    return storage_.size();
  }

  bool is_full() const {
    const std::lock_guard lock(mutex_);
    return !has_room();
  }

  bool is_closed() const {
    const std::lock_guard lock(mutex_);
    return closed_;
  }

 private:
  // Holds the lock. However a call ends, the threads that can now go on are woken.
  struct Guard {
    explicit Guard(BoundedQueue& queue) : queue(queue), lock(queue.mutex_) {}
    ~Guard() {
      const WaitList::Wakeup consumer = queue.wake_consumer();
      const WaitList::Wakeup producer = queue.wake_producer();
      lock.unlock();  // first, or one that takes over this core would find the lock held
    }
    BoundedQueue& queue;
    std::unique_lock<std::mutex> lock;
  };

  // What a producer has yet to push, on show to all threads for as long as it lives. Made and
  // destroyed under the lock.
  struct Offer {
    Offer(BoundedQueue& queue, std::span<In> items, size_t& pushed)
        : queue(queue), items(items), pushed(pushed) {
      queue.offers_.push_back(this);
    }
    ~Offer() { std::erase(queue.offers_, this); }
    Offer(const Offer&) = delete;
    Offer& operator=(const Offer&) = delete;

    bool is_taken() const { return pushed == items.size(); }

    BoundedQueue& queue;
    std::span<In> items;
    size_t& pushed;
  };

  // Fills the free places from the offers, in order. A consumer does this itself, so that `size` is
  // right as soon as it returns and not only once a producer has woken.
  void admit() {
    if (cancelled_) return;
    for (const Offer* offer : offers_) {
      for (; !offer->is_taken(); ++offer->pushed) {
        if (!has_room()) return;
        storage_.push(std::move(offer->items[offer->pushed]));
      }
    }
  }

  Out pop_and_admit() {
    Out item = storage_.pop();
    admit();
    return item;
  }

  // No more elements will come.
  bool sealed() const { return cancelled_ || (closed_ && producers_.empty()); }
  // Nor will more become ready.
  bool is_final() const { return sealed() && storage_.ready() >= storage_.size(); }

  size_t available() const {
    return storage_.ready() - (sealed() ? 0 : std::min(storage_.ready(), storage_.reserve()));
  }
  size_t stretched_capacity() const {
    const size_t need = consumers_.first_need();
    return need > 1 ? std::max(capacity_, need + storage_.reserve()) : capacity_;
  }
  bool has_room() const { return storage_.size() < stretched_capacity(); }

  // These wake a thread when their result is dropped: at once, unless the caller keeps it.
  WaitList::Wakeup wake_consumer() {
    if (consumers_.empty()) return WaitList::Wakeup();
    const bool can_go_on = available() >= consumers_.first_need() || is_final();
    return can_go_on ? consumers_.wake_first() : WaitList::Wakeup();
  }
  WaitList::Wakeup wake_producer() {
    if (producers_.empty()) return WaitList::Wakeup();
    const bool is_served = !offers_.empty() && offers_.front()->is_taken();
    const bool can_go_on = is_served || storage_.size() + refill_ <= stretched_capacity();
    return can_go_on ? producers_.wake_first() : WaitList::Wakeup();
  }

  // Waits until the caller may pop; false at a clean end.
  bool await(Guard& guard, size_t least, size_t most, Deadline deadline) {
    if (consumers_.empty() && available() >= most) return true;
    WaitList::Ticket ticket(consumers_, most);
    while (!ticket.is_first() || (available() < most && !is_final())) {
      wake_producer();
      ticket.wait(guard.lock, deadline);
    }
    if (available() >= least) return true;
    if (error_) throw Error(*error_);
    return false;
  }

  mutable std::mutex mutex_;  // guards all below
  Storage storage_;
  size_t capacity_;
  size_t refill_ = 1;
  WaitList producers_;
  std::vector<const Offer*> offers_;  // of the producers in `push_many`, in the same order
  WaitList consumers_;
  bool closed_ = false;
  bool cancelled_ = false;
  std::optional<Error> error_;
};

}  // namespace feedline
