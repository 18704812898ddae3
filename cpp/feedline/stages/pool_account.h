// Counts the elements that a stage holds back against the feed's memory budget.
#pragma once

#include <unordered_map>

#include "feedline/engine/stage.h"

namespace feedline {

// For the stage's own thread. An element counts for its handle and for what it holds now, and a
// string that several members share counts once.
class PoolAccount {
 public:
  // `argument` names what makes the pool smaller, for the message.
  PoolAccount(const StageSetup& setup, const char* argument);

  // `members` is the size of the pool without `item`. It throws kResourceExhausted if the feed's
  // pools no longer fit together.
  void add(const Item& item, size_t members) {
    bytes_ += sizeof(Item) + (item.payload ? add_payload(item) : item.held_bytes());
    setup_.meter.pooled_bytes.set(bytes_);
    if (bytes_ > leased_ + step_) grow_lease(members);
  }

  void remove(const Item& item) {
    bytes_ -= sizeof(Item) + (item.payload ? remove_payload(item) : item.held_bytes());
    setup_.meter.pooled_bytes.set(bytes_);
    if (bytes_ + 2 * step_ < leased_) set_lease();
  }

  // The same as `remove` and then `add`, but without touching the lease in between.
  void replace(const Item& old, const Item& item, size_t members) {
    bytes_ -= sizeof(Item) + (old.payload ? remove_payload(old) : old.held_bytes());
    add(item, members);
    if (bytes_ + 2 * step_ < leased_) set_lease();
  }

 private:
  // These return the bytes that come or go with the item.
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
