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
  // `item` must hold a record or a failure, with no steps pending. `replay_cost` is for the stage
  // that issues the ticket.
  Ticket(Item item, uint64_t replay_cost);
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
    std::swap(a.sizes_, b.sizes_);
  }

  uint64_t held_bytes() const { return sizes_.held_bytes; }  // as the item's
  uint64_t replay_cost() const { return sizes_.replay_cost; }
  uint64_t number() const { return word_; }

  // Starts loading the box into the cache, if there is one.
  void prefetch() const {
    if (is_boxed()) __builtin_prefetch(box(), /*write=*/1);
  }

  bool is_boxed() const { return sizes_.held_bytes != 0; }
  // Moves the item out of its box, and leaves the ticket empty.
  void unbox(Item& item) noexcept;

 private:
  // Marks the address of a box that is part of the record's buffer, not a block of its own.
  static constexpr uint64_t kInAnnex = 1;

  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  Item* box() const { return reinterpret_cast<Item*>(word_ & ~kInAnnex); }
  void drop_box() noexcept;

  uint64_t word_ = 0;  // the number, or the address of the box
  struct Sizes {
    uint32_t held_bytes = 0;
    uint32_t replay_cost = 0;
  } sizes_;
};

// What the stages that a ticket has passed would have done to its item. It does not change once the
// feed runs, and is then safe on any number of threads.
struct Redeemer {
  // Overwrites each of `items` with the item of a ticket, and uses the tickets up.
  void redeem(std::span<Ticket> tickets, std::span<Item> items) const;

  // Makes the items of numbered tickets. It is null where tickets are boxed.
  std::function<void(std::span<const Ticket>, std::span<Item>)> make_rows;
  const StepList* pending_steps = nullptr;
  std::vector<uint64_t> salts = {};
};

}  // namespace feedline
