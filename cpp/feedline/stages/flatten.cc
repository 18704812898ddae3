#include "feedline/stages/flatten.h"

#include <unordered_set>

namespace feedline {

FlattenStage::FlattenStage(const StageSetup& setup, Stage& input, bool renumbers)
    : Stage(setup),
      input_(setup, input, {.tolerant = setup.tolerant, .finisher = this}),
      renumbers_(renumbers),
      drought_(setup, DroughtGuard::kForElements) {}

// Whether a parent has further children may not be known yet, so the state stays inside it.
State FlattenStage::save() const {
  const Position position = taken_ > 0 ? input_.position_before() : input_.position();
  return {{"input", position.save()}, {"taken", taken_}};
}

void FlattenStage::restore(const State& state, Driver& driver) {
  barren_inputs_.reset();
  input_.restore(state.child("input"), driver);
  const uint64_t taken = state.number("taken");
  if (taken > 0 && !pull_parent(driver)) refuse_shorter_input();
  for (Item child; taken_ < taken; ++taken_) {
    if (!take_child(child, driver)) refuse_shorter_input();
  }
}

// Siblings often share strings, which count once.
uint64_t FlattenStage::bytes_of(const Children& children) {
  uint64_t total = 0;
  std::unordered_set<const void*> seen;
  for (const Item& child : children.items) {
    uint64_t bytes = child.approx_bytes;
    for (const SharedBuffer& buffer : child.payload->shared) {
      if (!seen.insert(buffer.address).second) bytes -= std::min<uint64_t>(bytes, buffer.size);
    }
    total += bytes + sizeof(Item);
  }
  return total;
}

void FlattenStage::finish(Item& item, Value value, const Job& job) const {
  const Working working(setup_.meter);
  setup_.meter.row_by_row.add(1);
  const uint64_t parent_bytes = footprint(value);
  Children children = expand(std::move(value), item, job);
  item.bytes = {};
  item.pending_steps = nullptr;
  // Whatever makes further children is likely to hold on to the parent.
  item.set_approx_bytes(bytes_of(children) + (children.more ? parent_bytes : 0));
  item.payload = std::make_unique<Payload>(Payload{std::move(children)});
}

bool FlattenStage::next(Item& item, Driver& driver) {
  Item child;
  while (!take_child(child, driver)) {
    constexpr uint64_t kVeryMany = 10'000;
    const bool has_parent = pull_parent(driver);
    if (barren_inputs_ && (!has_parent || *barren_inputs_ == kVeryMany)) {
      if (*barren_inputs_ > 0) note_barren_start(*barren_inputs_);
      barren_inputs_.reset();
    }
    if (!has_parent) return false;
    if (parent_.failure() != nullptr) {
      item = std::move(parent_);
      return true;
    }
    if (barren_inputs_) ++*barren_inputs_;
    drought_.note_input(parent_);
  }
  if (const Error* failure = child.failure()) {
    Error error = *failure;
    error.locate(parent_.place());
    if (!setup_.tolerant) throw Error(error);
    child.hold_failure(std::move(error));
  }
  barren_inputs_.reset();
  drought_.note_output();
  item = parent_.clone();
  item.payload = std::move(child.payload);
  item.approx_bytes = child.approx_bytes;
  if (renumbers_) item.random = parent_.random.child(taken_);
  name_child(item, taken_++);
  return true;
}

bool FlattenStage::pull_parent(Driver& driver) {
  taken_ = 0;
  if (!input_.pull(parent_, driver)) return false;
  auto* children = parent_.get<Children>();
  begin(children != nullptr ? std::move(*children) : Children());
  if (children != nullptr) parent_.payload.reset();
  return true;
}

void FlattenStage::begin(Children children) {
  children_ = std::move(children);
  next_child_ = 0;
  if (children_.more) request_more(children_);
}

bool FlattenStage::take_child(Item& child, Driver& driver) {
  while (next_child_ == children_.items.size()) {
    if (!children_.more) return false;
    begin(await_more(driver));
  }
  child = std::move(children_.items[next_child_++]);
  return true;
}

}  // namespace feedline
