// Joins a batch of each lane into one.
//
// Each lane takes its own marks, by its own replay cost. So its position is the same whichever
// other lanes run beside it, and the positions from several ranks can be put together.
#include <algorithm>
#include <iterator>

#include "feedline/stages/stages.h"
#include "feedline/value/join_batches.h"

namespace feedline {
namespace {

// Joins a tuple of batches that have been assembled.
class JoinStep final : public Step {
 public:
  Value apply(Value batches, const StepCall& call) const override {
    const auto* first = call.item.get<Zipped>()->parts.front().get<PendingBatch>();
    const Padding* padding = first != nullptr ? &first->stacking->padding : nullptr;
    if (padding == nullptr || padding->kind == Padding::Kind::kNone)
      return join_batches(std::move(batches), nullptr, PadSide::kRight);
    return join_batches(std::move(batches), &padding->values, padding->side);
  }
};

bool is_plain_batch(const Item& item) {
  return item.pending_steps == nullptr && item.get<PendingBatch>() != nullptr;
}

// The rows of all become one batch, which then costs no copy. It pads as the longest of them would.
PendingBatch merged_rows(std::span<Item> batches) {
  const auto padded_length = [](const Item& item) {
    const auto& boundary = item.get<PendingBatch>()->stacking->padding.boundary;
    return boundary ? boundary->length : INT64_MAX;
  };
  PendingBatch merged = {
      {}, std::ranges::max_element(batches, {}, padded_length)->get<PendingBatch>()->stacking};
  for (const Item& item : batches) {
    PendingBatch& batch = *item.get<PendingBatch>();
    batch.redeem_tickets();
    for (const size_t row : batch.filling) merged.filling.push_back(merged.rows.size() + row);
    std::ranges::move(batch.rows, std::back_inserter(merged.rows));
  }
  return merged;
}

class LanesStage final : public Stage {
 public:
  LanesStage(const StageSetup& setup, const std::vector<Stage*>& inputs, uint64_t first,
             bool divided)
      : Stage(setup), first_(first), divided_(divided), joining_(nullptr, join_) {
    for (Stage* input : inputs) lanes_.push_back({input, {input->save()}});
  }

  State save() const override {
    const bool is_probe = setup_.runtime.options().probe != nullptr;
    State::List lanes;
    for (const Lane& lane : lanes_) {
      const Position position = is_probe && !ended_ ? Position{lane.input->save()} : lane.position;
      lanes.push_back({{"lane", first_ + lanes.size()}, {"input", position.save()}});
    }
    return {{"lanes", lanes}};
  }

  void restore(const State& state, Driver& driver) override {
    const State::List& lanes = state.list("lanes");
    if (lanes.size() != lanes_.size()) refuse_state("it has other lanes");
    for (size_t i = 0; i < lanes.size(); ++i) {
      if (lanes[i].number("lane") != first_ + i) refuse_state("it has other lanes");
      Lane& lane = lanes_[i];
      lane.position = Position::load(lanes[i].child("input"));
      lane.input->restore(lane.position.mark, driver);
      for (uint64_t passed = 0; passed < lane.position.passed; ++passed) {
        if (Item item; !pull_from(lane, item, driver)) refuse_shorter_input();
      }
    }
  }

 private:
  struct Lane {
    Stage* input;
    Position position;  // after its part of the last whole batch
    uint64_t cost_since_mark = 0;
  };

  bool next(Item& item, Driver& driver) override {
    std::vector<Item> batches(lanes_.size());
    for (size_t i = 0; i < lanes_.size() && !ended_; ++i)
      ended_ = !pull_from(lanes_[i], batches[i], driver);
    if (ended_) return false;
    for (Lane& lane : lanes_) {
      ++lane.position.passed;
      if (lane.cost_since_mark < cost_between_marks(lane.position.mark)) continue;
      lane = {lane.input, {lane.input->save()}};
    }
    if (divided_) driver.request_mark();
    if (std::ranges::all_of(batches, is_plain_batch)) {
      item = batch_item(merged_rows(batches), setup_.seed);
    } else {
      item = zipped_item({std::move(batches)}, setup_.seed);
      item.pending_steps = &joining_;
    }
    return true;
  }

  static bool pull_from(Lane& lane, Item& item, Driver& driver) {
    const uint64_t before = driver.replay_cost();
    if (!lane.input->pull(item, driver)) return false;
    lane.cost_since_mark += std::max(driver.replay_cost() - before, kLeastReplayCost);
    return true;
  }

  const uint64_t first_;
  const bool divided_;
  const JoinStep join_;
  const StepList joining_;
  std::vector<Lane> lanes_;
  bool ended_ = false;
};

}  // namespace

Stage& lanes_stage(const StageSetup& setup, const std::vector<Stage*>& inputs, uint64_t first,
                   bool divided) {
  return setup.runtime.make<LanesStage>(setup, inputs, first, divided);
}

}  // namespace feedline
