// Batches elements of like lengths. A resume replays the input from the oldest one that waits.
#include "feedline/engine/evaluator.h"
#include "feedline/stages/pool_account.h"
#include "feedline/stages/sequence_check.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

// A bucket that has waited this many inputs goes out short, which bounds the replay.
constexpr uint64_t kLongestWait = 100'000;

class BucketStage final : public Stage {
 public:
  BucketStage(const StageSetup& setup, Stage& input, std::string key,
              std::vector<int64_t> boundaries, const std::vector<size_t>& batch_sizes)
      : Stage(setup),
        check_(key),
        input_(setup, input, {.tolerant = setup.tolerant, .finisher = &check_}),
        key_(std::move(key)),
        boundaries_(std::move(boundaries)),
        account_(setup_, "batch_sizes"),
        buckets_(batch_sizes.size()) {
    for (size_t i = 0; i < buckets_.size(); ++i) buckets_[i].size = batch_sizes[i];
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
    input_.restore(state.child("input"));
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
    std::vector<Item> rows;
    uint64_t first = 0;  // the input number of the first row,
    Position before;     // and the position ahead of it
  };

  bool next(Item& item, Driver& driver) override {
    for (Item incoming;;) {
      const size_t waiting = oldest();
      const bool any_waiting = waiting < buckets_.size();
      const bool overdue = any_waiting && taken_ - buckets_[waiting].first >= kLongestWait;
      if (overdue || !input_.pull(incoming, driver)) {
        if (any_waiting) item = release(buckets_[waiting]);
        return any_waiting;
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
    const int64_t length = item.get<Value>()->at(key_).get<Array>()->shape()[0];
    return std::ranges::upper_bound(boundaries_, length) - boundaries_.begin();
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
    bucket.rows.push_back(std::move(item));
  }

  Item release(Bucket& bucket) {
    for (const Item& row : bucket.rows) account_.remove(row);
    const size_t count = bucket.rows.size();
    waiting_ -= count;
    return batch_item({std::exchange(bucket.rows, {}), count, &stacking_}, setup_.seed);
  }

  const SequenceCheck check_;
  EvaluatedInput input_;
  const std::string key_;
  const std::vector<int64_t> boundaries_;
  const Stacking stacking_ = {.padding = Stacking::Padding::kAll};
  PoolAccount account_;
  std::vector<Bucket> buckets_;
  uint64_t taken_ = 0;
  size_t waiting_ = 0;
};

}  // namespace

Stage& bucket_stage(const StageSetup& setup, Stage& input, std::string key,
                    std::vector<int64_t> boundaries, const std::vector<size_t>& batch_sizes) {
  return setup.runtime.make<BucketStage>(setup, input, std::move(key), std::move(boundaries),
                                         batch_sizes);
}

}  // namespace feedline
