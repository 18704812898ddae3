#include "feedline/engine/item.h"

namespace feedline {

Item Item::clone() const {
  Item copy = {bytes, nullptr, pending_steps, source, record, offset, random, epoch, approx_bytes};
  if (const auto* value = get<Value>()) {
    copy.payload = std::make_unique<Payload>(Payload{*value, payload->shared});
  } else if (const auto* failure = get<Failure>()) {
    copy.payload = std::make_unique<Payload>(Payload{*failure});
  } else if (auto* batch = get<PendingBatch>()) {
    batch->redeem_tickets();
    PendingBatch twin = {{}, batch->stacking, batch->filling};
    for (const Item& row : batch->rows) twin.rows.push_back(row.clone());
    copy.payload = std::make_unique<Payload>(Payload{std::move(twin)});
  } else if (const auto* zipped = get<Zipped>()) {
    Zipped twin = {{}, zipped->keys};
    for (const Item& part : zipped->parts) twin.parts.push_back(part.clone());
    copy.payload = std::make_unique<Payload>(Payload{std::move(twin)});
  }
  return copy;
}

void Item::hold(Value value) {
  // The old content goes first, so that the value is the only owner of what they shared.
  bytes = {};
  payload.reset();
  pending_steps = nullptr;
  compact(value);
  set_approx_bytes(footprint(value));
  std::vector<SharedBuffer> shared = shared_buffers(value);
  payload = std::make_unique<Payload>(Payload{std::move(value), std::move(shared)});
}

void Item::hold_failure(Error error) {
  bytes = {};
  payload = std::make_unique<Payload>(Payload{std::make_shared<const Error>(std::move(error))});
  pending_steps = nullptr;
  approx_bytes = sizeof(Error);
}

const Error* Item::failure() const {
  const auto* held = get<Failure>();
  return held != nullptr ? held->get() : nullptr;
}

bool Item::is_evaluated() const {
  return pending_steps == nullptr && (bytes || (payload && !get<PendingBatch>() && !get<Zipped>()));
}

Value Item::take_value() {
  return bytes ? Bytes(std::move(bytes)).as(record_kind()) : std::move(*get<Value>());
}

void PendingBatch::redeem_tickets() {
  if (tickets.empty()) return;
  rows.resize(tickets.size() + 2);
  rows.back() = std::move(rows[1]);
  redeemer->redeem(tickets, std::span(rows).subspan(1, tickets.size()));
  tickets = std::vector<Ticket>();
}

Item batch_item(PendingBatch batch, uint64_t seed) {
  Item item;
  uint64_t held = 0;
  for (const Item& row : batch.rows) held += row.held_bytes() + sizeof(Item);
  for (const Ticket& row : batch.tickets) held += row.held_bytes() + sizeof(Item);
  item.set_approx_bytes(held);
  item.epoch = batch.rows.back().epoch;
  item.random = batch.rows.front().random.child(seed);
  item.payload = std::make_unique<Payload>(Payload{std::move(batch)});
  return item;
}

Item zipped_item(Zipped zipped, uint64_t seed) {
  const Item& first = zipped.parts.front();
  Item item = {{},
               nullptr,
               nullptr,
               first.source,
               first.record,
               first.offset,
               first.random.child(seed),
               first.epoch};
  uint64_t held = sizeof(Payload);
  for (const Item& part : zipped.parts) held += part.held_bytes() + sizeof(Item);
  item.set_approx_bytes(held);
  item.payload = std::make_unique<Payload>(Payload{std::move(zipped)});
  return item;
}

void fill_up(PendingBatch& batch, Item row, size_t size) {
  batch.redeem_tickets();
  while (batch.rows.size() < size) {
    batch.filling.push_back(batch.rows.size());
    batch.rows.push_back(row.clone());
  }
}

}  // namespace feedline
