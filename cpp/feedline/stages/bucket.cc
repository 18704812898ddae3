// Batches elements of like lengths. A resume replays the input from the oldest one that waits.
#include <deque>

#include "feedline/engine/evaluator.h"
#include "feedline/stages/pool_account.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

// A bucket that has waited this many inputs goes out short, which bounds the replay.
constexpr uint64_t kLongestWait = 100'000;

class BucketStage final : public Stage, Finisher {
 public:
  BucketStage(const StageSetup& setup, Stage& input, BucketOptions options)
      : Stage(setup),
        options_(std::move(options)),
        input_(setup, input, {.tolerant = setup.tolerant, .finisher = this}),
        account_(setup_, "batch_sizes"),
        buckets_(options_.batch_sizes.size()) {
    for (size_t i = 0; i < buckets_.size(); ++i) {
      buckets_[i].size = options_.batch_sizes[i];
      Stacking& stacking = buckets_[i].stacking;
      stacking = {
          {Padding::Kind::kAll, options_.padding}, {}, options_.remainder == Remainder::kPad};
      if (options_.pads_to_boundary && i < options_.boundaries.size()) {
        stacking.padding.boundary = {options_.key, options_.boundaries[i] - 1};
      }
    }
    for (const StepPtr& step : options_.late_steps) {
      late_steps_.emplace_back(late_steps_.empty() ? nullptr : &late_steps_.back(), *step);
    }
  }

  State save() const override {
    State::List buckets;
    for (const Bucket& bucket : buckets_) {
      buckets.push_back({{"first", bucket.rows.empty() ? taken_ : bucket.first}});
    }
    const size_t waiting = oldest();
    const Position start = waiting < buckets_.size() ? buckets_[waiting].before : input_.position();
    return {{"input", start.save()}, {"taken", taken_}, {"buckets", buckets}};
  }

  void restore(const State& state, Driver& driver) override {
    const uint64_t taken = state.number("taken");
    std::vector<uint64_t> firsts;
    for (const State& bucket : state.list("buckets"))
      firsts.push_back(bucket.number("first", taken));
    if (firsts.size() != buckets_.size()) refuse_state("it has another number of buckets");
    taken_ = std::ranges::min(firsts);
    if (taken - taken_ > kLongestWait) refuse_state("a bucket has waited too long");
    input_.restore(state.child("input"), driver);
    for (Item item; taken_ < taken; ++taken_) {
      if (!input_.pull(item, driver)) refuse_shorter_input();
      if (item.failure() != nullptr) continue;
      const size_t index = bucket_of(item);
      if (taken_ >= firsts[index]) add(buckets_[index], std::move(item));
    }
  }

 private:
  struct Bucket {
    size_t size = 0;
    Stacking stacking;
    std::vector<Item> rows;
    uint64_t first = 0;  // the input number of the first row,
    Position before;     // and the position ahead of it
  };

  // An element without a length fails here, where `skip_errors` can drop it.
  void finish(Item& item, Value value, const Job& /*job*/) const override {
    const Value& measured = value.at(options_.key);
    under_key(options_.key, [&] { length_of(measured); });
    item.hold(std::move(value));
  }

  bool next(Item& item, Driver& driver) override {
    for (Item incoming;;) {
      const size_t waiting = oldest();
      const bool any_waiting = waiting < buckets_.size();
      const bool overdue = any_waiting && taken_ - buckets_[waiting].first >= kLongestWait;
      if (overdue || !input_.pull(incoming, driver)) {
        if (!any_waiting) return false;
        Item short_batch = release(buckets_[waiting]);
        if (options_.remainder == Remainder::kDrop) continue;
        item = std::move(short_batch);
        return true;
      }
      if (incoming.failure() != nullptr) {
        ++taken_;
        item = std::move(incoming);
        return true;
      }
      Bucket& bucket = buckets_[bucket_of(incoming)];
      add(bucket, std::exchange(incoming, {}));
      ++taken_;
      if (bucket.rows.size() < bucket.size) continue;
      item = release(bucket);
      return true;
    }
  }

  size_t bucket_of(const Item& item) const {
    const int64_t length = length_of(item.get<Value>()->at(options_.key));
    return std::ranges::upper_bound(options_.boundaries, length) - options_.boundaries.begin();
  }

  // Past the last bucket if all are empty.
  size_t oldest() const {
    const auto age = [](const Bucket& one) { return one.rows.empty() ? UINT64_MAX : one.first; };
    const auto found = std::ranges::min_element(buckets_, {}, age);
    return found->rows.empty() ? buckets_.size() : found - buckets_.begin();
  }

  void add(Bucket& bucket, Item item) {
    account_.add(item, waiting_++);
    if (bucket.rows.empty()) {
      bucket.first = taken_;
      bucket.before = input_.position_before();
    }
    if (!late_steps_.empty()) item.pending_steps = &late_steps_.back();
    bucket.rows.push_back(std::move(item));
  }

  Item release(Bucket& bucket) {
    for (const Item& row : bucket.rows) account_.remove(row);
    waiting_ -= bucket.rows.size();
    PendingBatch batch = {std::exchange(bucket.rows, {}), &bucket.stacking};
    if (options_.remainder == Remainder::kPad)
      fill_up(batch, batch.rows.back().clone(), bucket.size);
    return batch_item(std::move(batch), setup_.seed);
  }

  const BucketOptions options_;
  EvaluatedInput input_;
  std::deque<StepList> late_steps_;  // the last list has them all
  PoolAccount account_;
  std::vector<Bucket> buckets_;
  uint64_t taken_ = 0;
  size_t waiting_ = 0;
};

}  // namespace

Stage& bucket_stage(const StageSetup& setup, Stage& input, BucketOptions options) {
  return setup.runtime.make<BucketStage>(setup, input, std::move(options));
}

}  // namespace feedline
