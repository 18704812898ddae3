// Batches elements of like lengths. A resume replays the input from the oldest one that waits.
#include <charconv>
#include <cmath>
#include <deque>

#include "feedline/engine/evaluator.h"
#include "feedline/stages/pool_account.h"
#include "feedline/stages/stages.h"
#include "feedline/value/cast.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

// A bucket that has waited this many inputs goes out short, which bounds the replay.
constexpr uint64_t kLongestWait = 100'000;

std::string shortest_text(double number) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number).ptr};
}

// As `length_of`, but a float, such as a duration, is a length too.
double measure(const Value& value) {
  const auto* array = value.get<Array>();
  if (value.get<Dict>() != nullptr) return static_cast<double>(row_count(value));
  if (array == nullptr || array->rank() > 0 || !is_float(array->dtype()))
    return static_cast<double>(length_of(value));
  const double length = *cast(*array, DType::kFloat64).data<double>();
  if (!std::isfinite(length) || length < 0)
    reject("expected a length, got ", shortest_text(length));
  return length;
}

class BucketStage final : public Stage, Finisher {
 public:
  BucketStage(const StageSetup& setup, Stage& input, BucketOptions options)
      : Stage(setup),
        options_(std::move(options)),
        input_(setup, input, {.tolerant = setup.tolerant, .finisher = this}),
        account_(setup_, options_.max_total ? "max_total" : "batch_sizes"),
        buckets_(options_.batch_sizes.size()) {
    for (size_t i = 0; i < buckets_.size(); ++i) {
      buckets_[i].size = options_.batch_sizes[i];
      Stacking& stacking = buckets_[i].stacking;
      stacking = {{Padding::Kind::kArrays, options_.padding, options_.pad_side},
                  {},
                  pads(options_.remainder),
                  options_.remainder == Remainder::kPad,
                  options_.lists_rows};
      if (options_.pads_to_boundary && i < options_.boundaries.size()) {
        stacking.padding.boundary = {options_.key,
                                     static_cast<int64_t>(options_.boundaries[i]) - 1};
      }
    }
    for (const StepPtr& step : options_.late_steps) {
      late_steps_.emplace_back(late_steps_.empty() ? nullptr : &late_steps_.back(), *step);
    }
  }

  State save() const override {
    State::List buckets;
    for (const Bucket& bucket : buckets_) {
      buckets.push_back({{"first", bucket.rows.empty() ? taken_ : bucket.all.first}});
    }
    const size_t waiting = oldest();
    const Position start =
        waiting < buckets_.size() ? buckets_[waiting].all.before : input_.position();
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
      const double length = item.payload->length;
      const size_t index = bucket_of(length);
      if (taken_ >= firsts[index]) add(buckets_[index], std::move(item), length);
    }
  }

 private:
  // The rows of a bucket from some row on.
  struct Tail {
    uint64_t first = 0;  // the input number of that row,
    Position before;     // and the position ahead of it
    double longest = 0;
  };
  struct Bucket {
    size_t size = 0;
    Stacking stacking;
    std::vector<Item> rows;
    Tail all;
    Tail last_group;  // under `max_total`, where rows leave in groups of `multiple_of`
  };

  // An element without a length fails here, where `skip_errors` can drop it.
  void finish(Item& item, Value value, const Job& /*job*/) const override {
    const double length = length_at_key(value);
    item.hold(std::move(value));
    item.payload->length = length;
  }

  // Objects are converted in a copy, since a callable may yet want them.
  double length_at_key(const Value& element) const {
    Value copy = holds_objects(element) ? element : Value();
    const Value& measured =
        holds_objects(copy) ? converted_at(copy, options_.key) : element.at(options_.key);
    return under_key(options_.key, [&] {
      const double length = measure(measured);
      check_fit(length);
      return length;
    });
  }

  void check_fit(double length) const {
    if (fits(1, length)) return;
    const size_t rows = options_.multiple_of;
    reject("a length of ", shortest_text(length),
           rows > 1 ? concat(" times multiple_of=", rows) : "",
           " is more than max_total=", shortest_text(*options_.max_total),
           "; filter or trim such rows, or drop them with skip_errors");
  }

  bool next(Item& item, Driver& driver) override {
    if (!next_of_all_ranks(item, driver)) return false;
    if (auto* batch = item.get<PendingBatch>(); batch != nullptr && options_.share_count > 1) {
      keep_share(*batch);
      item.random = item.random.child(options_.share_index);  // so that the ranks draw apart
    }
    return true;
  }

  void keep_share(PendingBatch& batch) const {
    const size_t count = batch.rows.size() / options_.share_count;
    const size_t first = options_.share_index * count;
    batch.rows.erase(batch.rows.begin(), batch.rows.begin() + first);
    batch.rows.resize(count);
    std::erase_if(batch.filling, [&](size_t row) { return row < first || row >= first + count; });
    for (size_t& row : batch.filling) row -= first;
  }

  bool next_of_all_ranks(Item& item, Driver& driver) {
    for (Item incoming;;) {
      const size_t waiting = oldest();
      const bool any_waiting = waiting < buckets_.size();
      const bool overdue = any_waiting && taken_ - buckets_[waiting].all.first >= kLongestWait;
      if (overdue || !input_.pull(incoming, driver)) {
        if (!any_waiting) return false;
        if (!release_short(buckets_[waiting], item)) continue;
        return true;
      }
      if (incoming.failure() != nullptr) {
        ++taken_;
        item = std::move(incoming);
        return true;
      }
      const double length = incoming.payload->length;
      Bucket& bucket = buckets_[bucket_of(length)];
      add(bucket, std::exchange(incoming, {}), length);
      ++taken_;
      if (release_full(bucket, item)) return true;
    }
  }

  size_t in_whole_groups(size_t rows) const {
    return (rows + options_.multiple_of - 1) / options_.multiple_of * options_.multiple_of;
  }

  bool fits(size_t rows, double longest) const {
    return !options_.max_total ||
           static_cast<double>(in_whole_groups(rows)) * longest <= *options_.max_total;
  }

  size_t bucket_of(double length) const {
    return std::ranges::upper_bound(options_.boundaries, length) - options_.boundaries.begin();
  }

  // Past the last bucket if all are empty.
  size_t oldest() const {
    const auto age = [](const Bucket& one) {
      return one.rows.empty() ? UINT64_MAX : one.all.first;
    };
    const auto found = std::ranges::min_element(buckets_, {}, age);
    return found->rows.empty() ? buckets_.size() : found - buckets_.begin();
  }

  void add(Bucket& bucket, Item item, double length) {
    account_.add(item, waiting_++);
    if (bucket.rows.empty()) bucket.all = {taken_, input_.position_before()};
    if (options_.max_total && bucket.rows.size() % options_.multiple_of == 0)
      bucket.last_group = {taken_, input_.position_before()};
    if (const auto& boundary = bucket.stacking.padding.boundary)
      length = static_cast<double>(boundary->length);
    for (Tail* tail : {&bucket.all, &bucket.last_group})
      tail->longest = std::max(tail->longest, length);
    if (!late_steps_.empty()) item.pending_steps = &late_steps_.back();
    bucket.rows.push_back(std::move(item));
  }

  // If the latest row does not fit, its group stays, as the start of the next batch.
  bool release_full(Bucket& bucket, Item& item) {
    size_t count = bucket.rows.size();
    if (!fits(count, bucket.all.longest)) {
      count = in_whole_groups(count) - options_.multiple_of;
      bucket.all = bucket.last_group;
    } else if (count < bucket.size) {
      return false;
    }
    item = batch_item(take_rows(bucket, count), setup_.seed);
    return true;
  }

  // Empties the bucket. False if all its rows are dropped.
  bool release_short(Bucket& bucket, Item& item) {
    const size_t count = bucket.rows.size();
    const size_t unit = options_.max_total ? options_.multiple_of : bucket.size;
    PendingBatch batch = take_rows(bucket, count);
    if (options_.remainder == Remainder::kDrop) batch.rows.resize(count - count % unit);
    if (batch.rows.empty()) return false;
    if (pads(options_.remainder))
      fill_up(batch, batch.rows.back().clone(), (count + unit - 1) / unit * unit);
    item = batch_item(std::move(batch), setup_.seed);
    return true;
  }

  PendingBatch take_rows(Bucket& bucket, size_t count) {
    std::vector<Item> rows = std::exchange(bucket.rows, {});
    std::ranges::move(std::span(rows).subspan(count), std::back_inserter(bucket.rows));
    rows.resize(count);
    for (const Item& row : rows) account_.remove(row);
    waiting_ -= count;
    return {std::move(rows), &bucket.stacking};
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
