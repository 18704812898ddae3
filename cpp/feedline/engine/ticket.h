// A handle that is a quarter of an item, for the stages that small records pass in millions.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace feedline {

struct Item;
class StepList;

// Stands for an item that the ordering thread need never touch: one that a worker has made and put
// in a box, or a row that is known by its number. A `Redeemer` turns it into that item, as a rule
// on a worker. Only one thread at a time may use it.
class Ticket {
 public:
  Ticket() = default;
  // `item` must hold its content. A `replay_cost` must be taken before the ticket is handed on.
  explicit Ticket(Item&& item, uint64_t replay_cost = 0);
  explicit Ticket(uint64_t number) : word_(number) {}

  Ticket(Ticket&& other) noexcept { swap(*this, other); }
  Ticket& operator=(Ticket other) noexcept {
    swap(*this, other);
    return *this;
  }
  ~Ticket() {
    if (is_boxed()) drop_box();
  }

  friend void swap(Ticket& a, Ticket& b) noexcept {
    std::swap(a.word_, b.word_);
    std::swap(a.notes_, b.notes_);
  }

  uint64_t held_bytes() const { return notes_.held_bytes; }  // as the item's
  uint64_t number() const { return word_; }

  // These share a field, which keeps a ticket at 16 bytes. The route is that of its `Redeemer`.
  uint64_t take_replay_cost() { return std::exchange(notes_.route, 0); }
  uint32_t route() const { return notes_.route; }
  void shift_route(uint32_t by) { notes_.route += by; }

  // Starts loading the box into the cache, if there is one.
  void prefetch() const {
    if (is_boxed()) __builtin_prefetch(box(), /*write=*/1);
  }

  bool is_boxed() const { return notes_.held_bytes != 0; }
  // The item in the box, if that has a payload. Otherwise it gives null, and touches no box.
  const Item* with_payload() const {
    return is_boxed() && (word_ & kHasPayload) != 0 ? box() : nullptr;
  }
  // Moves the item out of its box, and leaves the ticket empty.
  void unbox(Item& item) noexcept;

 private:
  // Flags in the address of a box. The first says that it is part of the record's buffer.
  static constexpr uint64_t kInAnnex = 1;
  static constexpr uint64_t kHasPayload = 2;

  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  Item* box() const { return reinterpret_cast<Item*>(word_ & ~(kInAnnex | kHasPayload)); }
  void drop_box() noexcept;

  uint64_t word_ = 0;  // the number, or the address of the box
  struct Notes {
    uint32_t held_bytes = 0;
    uint32_t route = 0;
  } notes_;
};

// What the stages that a ticket has passed would have done to its item. It does not change once the
// feed runs, and is then safe on any number of threads.
struct Redeemer {
  // The way from one stage that issues tickets.
  struct Route {
    // Makes the items of numbered tickets. It is null where tickets are boxed.
    std::function<void(std::span<const Ticket>, std::span<Item>)> make_rows;
    const StepList* pending_steps = nullptr;
    std::vector<uint64_t> salts = {};
  };

  // Overwrites each of `items` with the item of a ticket, and uses the tickets up.
  void redeem(std::span<Ticket> tickets, std::span<Item> items) const;

  std::vector<Route> routes = {Route()};  // several after a stage with several inputs
};

}  // namespace feedline
