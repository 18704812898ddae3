// A stage decides which elements come out, and in what order. It moves handles, never values.
#pragma once

#include "feedline/engine/item.h"
#include "feedline/engine/marks.h"
#include "feedline/engine/runtime.h"

namespace feedline {

// The ordering thread that drives a chain of stages, as those stages see it.
class Driver {
 public:
  virtual ~Driver() = default;

  // A stage calls this before it waits for something outside, such as a generator. It lets the
  // elements that have come so far go ahead, which would otherwise wait for company.
  virtual void before_waiting() = 0;

  // The stage at the start of the chain calls this for what it hands on or passes over, with what
  // a resume would have to read again. The sum decides when marks are taken; see marks.h.
  void add_replay_cost(uint64_t bytes) { replay_cost_ += std::max(bytes, kLeastReplayCost); }
  uint64_t replay_cost() const { return replay_cost_; }
  // A pool that drains adds nothing. This counts such an element, if the cost is still `before`.
  void ensure_replay_cost(uint64_t before) {
    if (replay_cost_ == before) add_replay_cost(0);
  }

  // A stage calls this to have a mark taken right after the element that it is giving.
  void request_mark() { wants_mark_ = true; }

  // What the elements so far tell of the gauges upstream. It stays empty unless the feed is a
  // probe.
  Readings readings;

 protected:
  bool take_mark_request() { return std::exchange(wants_mark_, false); }

 private:
  uint64_t replay_cost_ = 0;
  bool wants_mark_ = false;
};

// What is known of an input that goes on for ever.
struct EndlessInput {
  // How many sources feed it, if each brings the same elements in every epoch; otherwise 0.
  size_t repeating_sources = 0;
  uint64_t pooled = 0;  // how many elements the pools upstream hold together
};

// What every stage is made with.
struct StageSetup {
  Runtime& runtime;
  Meter& meter;
  uint64_t seed = 0;
  // A `skip_errors` follows, so faults of the data are handed on as items rather than thrown.
  bool tolerant = false;
  std::optional<EndlessInput> endless = {};
  // If it needs values, it drives its input on the thread that drives it, and starts no other.
  bool shares_thread = false;
};

// A pull iterator. One thread drives it, so the order never depends on timing, and it needs no
// lock. The runtime owns it. After it has thrown, a stage is not used again.
class Stage {
 public:
  explicit Stage(const StageSetup& setup) : setup_(setup) {}
  virtual ~Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  // Overwrites `item` with the next element. At the end, and ever after, it returns false and
  // leaves `item` as it is.
  bool pull(Item& item, Driver& driver) {
    if (!next(item, driver)) return false;
    setup_.meter.handed_on.add_alone(1);
    return true;
  }

  // Null unless the stage can also give its elements as tickets. It lasts as long as the stage.
  virtual const Redeemer* redeemer() const { return nullptr; }

  // Does what a number of `pull`s would, and returns that number: from one to all of `tickets`,
  // which must be empty ones, or none at the end. If it gives several, each has added to the replay
  // cost.
  size_t pull_tickets(std::span<Ticket> tickets, Driver& driver) {
    const size_t count = next_tickets(tickets, driver);
    setup_.meter.handed_on.add_alone(count);
    setup_.meter.as_tickets.add_alone(count);
    return count;
  }

  // Passes over `count` elements, or all that are left, and returns how many. The last of them is
  // left in `last`. Stages that can jump override it.
  virtual uint64_t pass_over(uint64_t count, Item& last, Driver& driver) {
    uint64_t passed = 0;
    for (; passed < count && pull(last, driver); ++passed) {
      if (passed % 1024 == 1023) Interrupt::check();
    }
    return passed;
  }

  // The position after the last element handed on. Its size must not depend on any pool's.
  virtual State save() const = 0;

  // Goes to a position that `save` gave. It is called at most once, before the first `pull`, and
  // may replay the input. A state that does not fit is thrown as by `refuse_state`.
  virtual void restore(const State& state, Driver& driver) = 0;

  // For a gauge, which only sources, `mix` and `take` have.
  virtual Progress progress() const { return {}; }

 protected:
  // Implements `pull`.
  virtual bool next(Item& item, Driver& driver) = 0;
  // Implements `pull_tickets`, in a stage that has a `redeemer`.
  virtual size_t next_tickets(std::span<Ticket> /*tickets*/, Driver& /*driver*/) { return 0; }

  // A `next` for a stage that has nothing but tickets.
  bool next_by_ticket(Item& item, Driver& driver) {
    Ticket ticket;
    if (next_tickets({&ticket, 1}, driver) == 0) return false;
    redeemer()->redeem({&ticket, 1}, {&item, 1});
    return true;
  }

  const StageSetup setup_;
};

}  // namespace feedline
