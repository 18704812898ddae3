#include "feedline/engine/ticket.h"

#include "feedline/engine/item.h"

namespace feedline {

Ticket::Ticket(Item item, uint64_t replay_cost) {
  static_assert(sizeof(Item) <= Buffer::kAnnexBytes);
  void* annex = item.bytes.annex();
  const Item* boxed =
      new (annex != nullptr ? annex : allocate_block(sizeof(Item))) Item(std::move(item));
  word_ = reinterpret_cast<uintptr_t>(boxed) | (annex != nullptr ? kInAnnex : 0);
  sizes_ = {boxed->approx_bytes,
            static_cast<uint32_t>(std::min<uint64_t>(replay_cost, UINT32_MAX))};
}

void Ticket::unbox(Item& item) noexcept {
  // A moved-from item owns nothing, so the one in the box needs no destructor.
  std::destroy_at(&item);
  std::construct_at(&item, std::move(*box()));
  if ((word_ & kInAnnex) == 0) free_block(box(), sizeof(Item));
  sizes_ = {};
}

void Ticket::drop_box() noexcept {
  Item dropped;
  unbox(dropped);
}

void Redeemer::redeem(std::span<Ticket> tickets, std::span<Item> items) const {
  constexpr size_t kAhead = 16;
  if (make_rows) make_rows(tickets, items);
  for (size_t i = 0; i < tickets.size(); ++i) {
    Item& item = items[i];
    if (tickets[i].is_boxed()) {
      if (i + kAhead < tickets.size()) tickets[i + kAhead].prefetch();
      tickets[i].unbox(item);
    }
    item.pending_steps = pending_steps;
    for (const uint64_t salt : salts) item.random = item.random.child(salt);
  }
}

}  // namespace feedline
