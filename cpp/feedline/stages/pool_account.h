// Counts the elements that a stage holds back against the feed's memory budget.
#pragma once

#include <unordered_map>

#include "feedline/engine/stage.h"

namespace feedline {

// For the stage's own thread. A `Handle` is an item or a ticket. An element counts for its handle
// and for what it holds now, and a string that several members share counts once.
class PoolAccount {
 public:
  // `argument` names what makes the pool smaller, for the message.
  PoolAccount(const StageSetup& setup, const char* argument);

  // `members` is the size of the pool without `item`. It throws kResourceExhausted if the feed's
  // pools no longer fit together.
  template <class Handle>
  void add(const Handle& item, size_t members) {
    adjust(static_cast<int64_t>(sizeof(Item) + entering(item)), members);
  }

  template <class Handle>
  void remove(const Handle& item) {
    adjust(-static_cast<int64_t>(sizeof(Item) + leaving(item)), 0);
  }

  // For a run of replacements: call `growth` for each, and then `adjust` with their sum.
  template <class Handle>
  int64_t growth(const Handle& old, const Handle& item) {
    const uint64_t freed = leaving(old);
    return static_cast<int64_t>(entering(item) - freed);
  }

  void adjust(int64_t growth, size_t members) {
    bytes_ += growth;
    setup_.meter.pooled_bytes.set(bytes_);
    if (bytes_ > leased_ + step_) grow_lease(members);
    if (bytes_ + 2 * step_ < leased_) set_lease();
  }

 private:
  // These return the bytes that come or go with the item.
  uint64_t entering(const Item& item) {
    return item.payload ? add_payload(item) : item.held_bytes();
  }
  uint64_t leaving(const Item& item) {
    return item.payload ? remove_payload(item) : item.held_bytes();
  }
  uint64_t entering(const Ticket& ticket) {
    const Item* item = ticket.with_payload();
    return item != nullptr ? add_payload(*item) : ticket.held_bytes();
  }
  uint64_t leaving(const Ticket& ticket) {
    const Item* item = ticket.with_payload();
    return item != nullptr ? remove_payload(*item) : ticket.held_bytes();
  }
  uint64_t add_payload(const Item& item);
  uint64_t remove_payload(const Item& item);

  void set_lease() { lease_.resize(leased_ = bytes_); }
  void grow_lease(size_t members);

  const StageSetup& setup_;
  const char* argument_;
  Lease lease_;
  const uint64_t step_;  // the lease lags by about this much, since all threads share the budget
  uint64_t bytes_ = 0;
  uint64_t leased_ = 0;
  std::unordered_map<const void*, size_t> sharers_;  // of each shared string
};

}  // namespace feedline
