// Draws at random from a pool, which a resume rebuilds rather than loads; see shuffle_slots.h.
#include <deque>

#include "feedline/stages/pool_account.h"
#include "feedline/stages/shuffle_slots.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

constexpr uint64_t kDraws = ShuffleSlots::kDrawsForAVisit;

// Grows in blocks, since a vector would need twice the room while it moves.
class SlotArray {
 public:
  size_t size() const { return size_; }
  Item& operator[](size_t slot) { return (*blocks_[slot / kBlock])[slot % kBlock]; }

  void add_empty() {
    if (size_++ == blocks_.size() * kBlock) blocks_.push_back(std::make_unique<Block>());
  }
  Item take_last() { return std::move((*this)[--size_]); }

 private:
  static constexpr size_t kBlock = 256;
  struct alignas(64) Block : std::array<Item, kBlock> {};

  std::vector<std::unique_ptr<Block>> blocks_;
  size_t size_ = 0;
};

class ShuffleStage final : public Stage {
 public:
  ShuffleStage(const StageSetup& setup, Stage& input, size_t size, bool keyed)
      : Stage(setup),
        input_(input),
        size_(size),
        random_(setup.seed),
        slots_(size, random_, keyed),
        account_(setup_, "min_after_dequeue") {
    marks_.push_back({0, input.save()});
  }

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
    for (Item item; taken_ < taken; item = {}) {
      if (!take(item, driver)) refuse_shorter_input();
    }
    const uint64_t drained = state.number("drained", pool_.size());
    for (Item item; drained_ < drained;) drain(item);
  }

 private:
  struct Mark {
    uint64_t taken;
    State state;
  };

  // How many inputs a replay needs, to be sure that it has filled every slot.
  uint64_t reach() const { return kDraws * size_; }

  bool next(Item& item, Driver& driver) override {
    while (taken_ < size_ && drained_ == 0) {
      if (Item none; !take(none, driver)) return drain(item);
    }
    return (drained_ == 0 && take(item, driver)) || drain(item);
  }

  // Puts the next input into its slot, and leaves in `item` what was there.
  bool take(Item& item, Driver& driver) {
    const uint64_t cost_before = driver.replay_cost();
    if (!input_.pull(item, driver)) return false;
    const uint64_t slot = slot_for(taken_++);
    if (slot >= pool_.size()) grow(slot + 1);
    account_.replace(pool_[slot], item, std::min(taken_, size_) - 1);
    swap(item, pool_[slot]);
    keep_marks(std::max(driver.replay_cost() - cost_before, kLeastReplayCost));
    return true;
  }

  void keep_marks(uint64_t cost) {
    cost_since_mark_ += cost;
    const Mark& latest = marks_.back();
    if (taken_ - latest.taken >= size_ && cost_since_mark_ >= cost_between_marks(latest.state)) {
      marks_.push_back({taken_, input_.save()});
      cost_since_mark_ = 0;
    }
    if (marks_.size() > 1 && marks_[1].taken + reach() <= taken_) marks_.pop_front();
  }

  void grow(size_t size) {
    Interrupt::check();
    while (pool_.size() < size) {
      account_.add(Item(), pool_.size());
      pool_.add_empty();
    }
  }

  // Works out the slots a group ahead, so that they are in the cache when their turn comes.
  uint64_t slot_for(uint64_t input) {
    if (input < size_) return input;
    const uint64_t group = (input - size_) / kDraws;
    if (group != group_) {
      current_ = group_ && group == *group_ + 1 ? coming_ : slots_.group(group);
      coming_ = slots_.group(group + 1);
      group_ = group;
      for (const uint64_t slot : coming_) {
        if (slot < pool_.size()) __builtin_prefetch(&pool_[slot], /*write=*/1);
      }
    }
    return current_[(input - size_) % kDraws];
  }

  bool drain(Item& item) {
    if (pool_.size() == 0) return false;
    const uint64_t slot = random_.child(taken_ + drained_++).below(pool_.size());
    item = pool_.take_last();
    if (slot < pool_.size()) swap(item, pool_[slot]);
    account_.remove(item);
    return true;
  }

  Stage& input_;
  const uint64_t size_;
  const Random random_;
  const ShuffleSlots slots_;
  PoolAccount account_;
  SlotArray pool_;
  uint64_t taken_ = 0;    // from the input
  uint64_t drained_ = 0;  // after the input's end

  std::optional<uint64_t> group_;  // the number of `current_`
  ShuffleSlots::Group current_ = {};
  ShuffleSlots::Group coming_ = {};

  std::deque<Mark> marks_;  // the first is the latest that a replay can start from
  uint64_t cost_since_mark_ = 0;
};

}  // namespace

Stage& shuffle_stage(const StageSetup& setup, Stage& input, size_t pool_size, bool keyed) {
  return setup.runtime.make<ShuffleStage>(setup, input, std::max<size_t>(pool_size, 1), keyed);
}

}  // namespace feedline
