// Draws at random from a pool, which a resume rebuilds rather than loads.
//
// Every eighth draw takes the next slot in rotation, so no member stays for more than eight pools'
// worth of input. Which slot an input goes to depends on its number alone. So replaying the last
// eight pools of input puts every member back in its slot.
#include <deque>

#include "feedline/stages/guards.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

constexpr uint64_t kRotation = 8;

void prefetch(const Item& item) {
  __builtin_prefetch(&item.bytes);
  __builtin_prefetch(&item.weight);
}

class ShuffleStage final : public Stage {
 public:
  ShuffleStage(const StageSetup& setup, Stage& input, size_t size)
      : Stage(setup),
        input_(input),
        size_(size),
        mark_period_(std::max<uint64_t>(size, 16)),
        random_(setup.seed),
        guard_(setup, "min_after_dequeue") {
    marks_.push_back({0, input.save()});
  }

  State save() const override {
    return {{"input", marks_.front().state},
            {"from", marks_.front().taken},
            {"taken", taken_},
            {"drained", drained_}};
  }

  void restore(const State& state) override {
    const uint64_t taken = state.number("taken");
    taken_ = state.number("from", taken);
    const uint64_t reach = kRotation * size_;
    if (taken - taken_ > reach + mark_period_ || (taken_ > 0 && taken - taken_ < reach)) {
      refuse_state("its shuffle has a pool of another size");
    }
    marks_ = {{taken_, state.child("input")}};
    input_.restore(marks_.front().state);
    for (Item item; taken_ < taken; item = {}) {
      if (!take(item)) refuse_shorter_input();
    }
    const uint64_t drained = state.number("drained", pool_.size());
    for (Item item; drained_ < drained;) drain(item);
  }

 private:
  struct Mark {
    uint64_t taken;
    State state;
  };

  bool next(Item& item) override {
    while (taken_ < size_ && drained_ == 0) {
      if (Item none; !take(none)) return drain(item);
    }
    return (drained_ == 0 && take(item)) || drain(item);
  }

  // Puts the next input into its slot, and leaves in `item` what was there.
  bool take(Item& item) {
    if (!input_.pull(item)) return false;
    const uint64_t slot = slot_for(taken_++);
    if (slot >= pool_.size()) grow(slot + 1);
    guard_.remove(pool_[slot]);
    guard_.add(item, std::min(taken_, size_) - 1);
    swap(item, pool_[slot]);
    if (size_ == pool_.size()) prefetch(pool_[slot_for(taken_ + 8)]);
    if (taken_ == marks_.back().taken + mark_period_) marks_.push_back({taken_, input_.save()});
    if (marks_.size() > 1 && marks_[1].taken + kRotation * size_ <= taken_) marks_.pop_front();
    return true;
  }

  void grow(size_t size) {
    Interrupt::check();
    while (pool_.size() < size) {
      guard_.add(Item(), pool_.size());
      pool_.emplace_back();
    }
  }

  uint64_t slot_for(uint64_t input) const {
    if (input < size_) return input;
    const uint64_t draw = input - size_;
    if (draw % kRotation == kRotation - 1) return draw / kRotation % size_;
    return random_.child(input).below(size_);
  }

  bool drain(Item& item) {
    if (pool_.empty()) return false;
    std::swap(pool_[random_.child(taken_ + drained_++).below(pool_.size())], pool_.back());
    item = std::move(pool_.back());
    pool_.pop_back();
    guard_.remove(item);
    return true;
  }

  Stage& input_;
  const uint64_t size_;
  const uint64_t mark_period_;
  const Random random_;
  PoolGuard guard_;
  std::vector<Item> pool_;
  uint64_t taken_ = 0;      // from the input
  uint64_t drained_ = 0;    // after the input's end
  std::deque<Mark> marks_;  // the first is the latest that a replay can start from
};

}  // namespace

Stage& shuffle_stage(const StageSetup& setup, Stage& input, size_t pool_size) {
  return setup.runtime.make<ShuffleStage>(setup, input, std::max<size_t>(pool_size, 1));
}

}  // namespace feedline
