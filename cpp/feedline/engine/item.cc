#include "feedline/engine/item.h"

#include "feedline/value/footprint.h"

namespace feedline {

Item Item::clone() const {
  Item copy = {bytes, nullptr, owed, source, record, offset, random, epoch, weight};
  if (const auto* value = get<Value>()) {
    copy.cargo = std::make_unique<Cargo>(Cargo{*value});
  } else if (const auto* failure = get<Failure>()) {
    copy.cargo = std::make_unique<Cargo>(Cargo{*failure});
  } else if (const auto* group = get<Group>()) {
    Group twin = {{}, group->valid, group->stacking};
    for (const Item& row : group->rows) twin.rows.push_back(row.clone());
    copy.cargo = std::make_unique<Cargo>(Cargo{std::move(twin)});
  }
  return copy;
}

void Item::hold(Value value) {
  const size_t size = footprint(value);
  hold(std::move(value), size);
}

void Item::hold(Value value, size_t footprint) {
  bytes = {};
  cargo = std::make_unique<Cargo>(Cargo{std::move(value)});
  owed = nullptr;
  set_weight(footprint);
}

void Item::hold_failure(Error error) {
  bytes = {};
  cargo = std::make_unique<Cargo>(Cargo{std::make_shared<const Error>(std::move(error))});
  owed = nullptr;
  weight = 0;
}

const Error* Item::failure() const {
  const auto* held = get<Failure>();
  return held != nullptr ? held->get() : nullptr;
}

bool Item::is_settled() const {
  return owed == nullptr && (bytes || (cargo && get<Group>() == nullptr));
}

Value Item::take_value() { return bytes ? Bytes(std::move(bytes)) : std::move(*get<Value>()); }

Item group_item(Group group, Random random) {
  Item item;
  uint64_t weight = 0;
  for (const Item& row : group.rows) weight += row.weight + sizeof(Item);
  item.set_weight(weight);
  item.epoch = group.rows.back().epoch;
  item.random = random;
  item.cargo = std::make_unique<Cargo>(Cargo{std::move(group)});
  return item;
}

}  // namespace feedline
