// Draws at random from a pool, which a resume rebuilds rather than loads; see shuffle_slots.h.
#include <deque>

#include "feedline/stages/pool_account.h"
#include "feedline/stages/shuffle_slots.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

constexpr size_t kSlotsAtOnce = ShuffleSlots::kBlock;
constexpr uint64_t kNoBlock = UINT64_MAX;

// Grows in blocks, since a vector would need twice the room while it moves.
template <class Handle>
class SlotArray {
 public:
  size_t size() const { return size_; }
  Handle& operator[](size_t slot) { return (*blocks_[slot / kBlock])[slot % kBlock]; }

  void add_empty() {
    if (size_++ == blocks_.size() * kBlock) blocks_.push_back(std::make_unique<Block>());
  }
  Handle take_last() { return std::move((*this)[--size_]); }

 private:
  static constexpr size_t kBlock = 256;
  struct alignas(64) Block : std::array<Handle, kBlock> {};

  std::vector<std::unique_ptr<Block>> blocks_;
  size_t size_ = 0;
};

// The pool holds tickets if the input has them, and otherwise items.
template <class Handle>
class ShuffleStage final : public Stage {
  static constexpr bool kHoldsTickets = std::is_same_v<Handle, Ticket>;

 public:
  ShuffleStage(const StageSetup& setup, Stage& input, size_t size, bool keyed)
      : Stage(setup),
        input_(input),
        redeemer_(input.redeemer()),
        size_(size),
        random_(setup.seed),
        slots_(size, random_, keyed),
        account_(setup_, "min_after_dequeue") {
    marks_.push_back({0, input.save()});
  }

  const Redeemer* redeemer() const override { return redeemer_; }

  State save() const override {
    return {{"input", marks_.front().state},
            {"from", marks_.front().taken},
            {"taken", taken_},
            {"drained", drained_}};
  }

  void restore(const State& state, Driver& driver) override {
    const uint64_t taken = state.number("taken");
    taken_ = state.number("from", taken);
    marks_ = {{taken_, state.child("input")}};
    const uint64_t longest_gap = std::max(size_, most_elements_between_marks(marks_.front().state));
    if (taken - taken_ > reach() + longest_gap || (taken_ > 0 && taken - taken_ < reach())) {
      refuse_state("its shuffle has a pool of another size");
    }
    input_.restore(marks_.front().state, driver);
    for (Handle dropped; taken_ < taken; dropped = {}) {
      if (take({&dropped, 1}, driver) == 0) refuse_shorter_input();
    }
    const uint64_t drained = state.number("drained", pool_.size());
    for (Handle dropped; drained_ < drained;) drain(dropped);
  }

 private:
  struct Mark {
    uint64_t taken;
    State state;
  };

  // How many inputs a replay needs, to be sure that it has filled every slot.
  uint64_t reach() const { return ShuffleSlots::kDrawsForAVisit * size_; }

  bool next(Item& item, Driver& driver) override {
    if constexpr (kHoldsTickets) {
      prefetch_box();
      return next_by_ticket(item, driver);
    } else {
      return next_handles({&item, 1}, driver) > 0;
    }
  }

  size_t next_tickets(std::span<Ticket> tickets, Driver& driver) override {
    if constexpr (kHoldsTickets) return next_handles(tickets, driver);
    return 0;
  }

  size_t next_handles(std::span<Handle> handles, Driver& driver) {
    while (taken_ < size_ && drained_ == 0) {
      if (Handle none; take({&none, 1}, driver) == 0) return drain(handles.front());
    }
    const size_t count = drained_ == 0 ? take(handles, driver) : 0;
    return count > 0 ? count : drain(handles.front());
  }

  // Puts the next inputs into their slots, leaves in `handles` what was there, and returns how
  // many.
  size_t take(std::span<Handle> handles, Driver& driver) {
    const uint64_t cost_before = driver.replay_cost();
    size_t count = 0;
    if constexpr (kHoldsTickets) {
      count = input_.pull_tickets(handles.first(before_next_mark(handles.size())), driver);
    } else {
      count = input_.pull(handles.front(), driver) ? 1 : 0;
    }
    if (count == 0) return 0;
    int64_t growth = 0;
    uint64_t input = taken_;
    for (Handle& handle : handles.first(count)) {
      const uint64_t slot = slot_for(input++);
      if (slot >= pool_.size()) [[unlikely]]
        grow(slot + 1);
      Handle& member = pool_[slot];
      growth += account_.growth(member, handle);
      swap(handle, member);
    }
    taken_ = input;
    account_.adjust(growth, std::min(taken_, size_) - 1);
    keep_marks(std::max(driver.replay_cost() - cost_before, kLeastReplayCost));
    return count;
  }

  // A run of inputs ends where a mark may be due, so that the marks do not depend on the runs.
  size_t before_next_mark(uint64_t most) const {
    const uint64_t earliest = marks_.back().taken + size_;
    return taken_ < earliest ? std::min(most, earliest - taken_) : 1;
  }

  void keep_marks(uint64_t cost) {
    cost_since_mark_ += cost;
    const Mark& latest = marks_.back();
    if (taken_ - latest.taken >= size_ && cost_since_mark_ >= cost_between_marks(latest.state)) {
      marks_.push_back({taken_, input_.save()});
      cost_since_mark_ = 0;
    }
    while (marks_.size() > 1 && marks_[1].taken + reach() <= taken_) marks_.pop_front();
  }

  void grow(size_t size) {
    Interrupt::check();
    while (pool_.size() < size) {
      account_.add(Handle(), pool_.size());
      pool_.add_empty();
    }
  }

  // Works out the slots a block ahead, so that they are in the cache when their turn comes.
  uint64_t slot_for(uint64_t input) {
    if (input < size_) return input;
    const uint64_t block = (input - size_) / kSlotsAtOnce;
    if (block != block_) [[unlikely]] {
      if (block_ == kNoBlock) slots_.fill(block, blocks_[block % 2]);
      block_ = block;
      slots_.fill(block + 1, blocks_[(block + 1) % 2]);
      for (const uint64_t slot : blocks_[(block + 1) % 2]) {
        if (slot < pool_.size()) __builtin_prefetch(&pool_[slot], /*write=*/1);
      }
    }
    return slot_of_draw(input - size_);
  }

  // The draw must be in the current block or the next.
  uint64_t slot_of_draw(uint64_t draw) const {
    return blocks_[draw / kSlotsAtOnce % 2][draw % kSlotsAtOnce];
  }

  // For a consumer that takes items, asks for one that will leave soon.
  void prefetch_box() {
    const uint64_t slot = slot_of_draw(taken_ - size_ + kSlotsAtOnce / 2);
    if (slot < pool_.size()) pool_[slot].prefetch();
  }

  // Returns how many it gave: one, or none at the end.
  size_t drain(Handle& item) {
    if (pool_.size() == 0) return 0;
    const uint64_t slot = random_.child(taken_ + drained_++).below(pool_.size());
    item = pool_.take_last();
    if (slot < pool_.size()) swap(item, pool_[slot]);
    account_.remove(item);
    return 1;
  }

  Stage& input_;
  const Redeemer* const redeemer_;
  const uint64_t size_;
  const Random random_;
  const ShuffleSlots slots_;
  PoolAccount account_;
  SlotArray<Handle> pool_;
  uint64_t taken_ = 0;    // from the input
  uint64_t drained_ = 0;  // after the input's end

  uint64_t block_ = kNoBlock;                       // of the latest draw
  std::array<ShuffleSlots::Block, 2> blocks_ = {};  // that one and the next, the even one first

  std::deque<Mark> marks_;  // the first is the latest that a replay can start from
  uint64_t cost_since_mark_ = 0;
};

}  // namespace

Stage& shuffle_stage(const StageSetup& setup, Stage& input, size_t pool_size, bool keyed) {
  const size_t size = std::max<size_t>(pool_size, 1);
  if (input.redeemer() == nullptr)
    return setup.runtime.make<ShuffleStage<Item>>(setup, input, size, keyed);
  return setup.runtime.make<ShuffleStage<Ticket>>(setup, input, size, keyed);
}

}  // namespace feedline
