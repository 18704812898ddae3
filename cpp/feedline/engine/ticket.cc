#include "feedline/engine/ticket.h"

#include "feedline/engine/step.h"

namespace feedline {
namespace {

void take_route(const Redeemer::Route& route, std::span<Ticket> tickets, std::span<Item> items,
                std::span<Ticket> coming) {
  if (route.make_rows) route.make_rows(tickets, items);
  const StepList* own = nullptr;  // the steps that the latest item came with
  const StepList* all = route.pending_steps;
  for (size_t i = 0; i < tickets.size(); ++i) {
    Item& item = items[i];
    if (tickets[i].is_boxed()) {
      if (i < coming.size()) coming[i].prefetch();
      tickets[i].unbox(item);
    }
    if (item.pending_steps != own) [[unlikely]] {
      own = item.pending_steps;
      all = StepList::joined(own, route.pending_steps);
    }
    item.pending_steps = all;
    for (const uint64_t salt : route.salts) item.random = item.random.child(salt);
  }
}

}  // namespace

Ticket::Ticket(Item&& item, uint64_t replay_cost) {
  static_assert(sizeof(Item) <= Buffer::kAnnexBytes);
  void* annex = item.bytes.annex();
  const Item* boxed =
      new (annex != nullptr ? annex : allocate_block(sizeof(Item))) Item(std::move(item));
  word_ = reinterpret_cast<uintptr_t>(boxed) | (annex != nullptr ? kInAnnex : 0) |
          (boxed->payload ? kHasPayload : 0);
  notes_ = {std::max(boxed->approx_bytes, 1U),
            static_cast<uint32_t>(std::min<uint64_t>(replay_cost, UINT32_MAX))};
}

void Ticket::unbox(Item& item) noexcept {
  // A moved-from item owns nothing, so the one in the box needs no destructor.
  std::destroy_at(&item);
  std::construct_at(&item, std::move(*box()));
  if ((word_ & kInAnnex) == 0) free_block(box(), sizeof(Item));
  notes_ = {};
}

void Ticket::drop_box() noexcept {
  Item dropped;
  unbox(dropped);
}

void Redeemer::redeem(std::span<Ticket> tickets, std::span<Item> items) const {
  constexpr size_t kAhead = 16;
  for (size_t begin = 0, end = 0; begin < tickets.size(); begin = end) {
    const uint32_t route = tickets[begin].route();
    end = routes.size() == 1 ? tickets.size() : begin + 1;
    while (end < tickets.size() && tickets[end].route() == route) ++end;
    take_route(routes[route], tickets.subspan(begin, end - begin),
               items.subspan(begin, end - begin),
               tickets.subspan(std::min(begin + kAhead, tickets.size())));
  }
}

}  // namespace feedline
