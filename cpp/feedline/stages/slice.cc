// The rows of a table, epoch after epoch.
#include "feedline/base/permutation.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class SliceStage final : public Stage, Source {
 public:
  SliceStage(const StageSetup& setup, RowSetPtr table, Epochs epochs)
      : Stage(setup),
        table_(std::move(table)),
        size_(table_->size()),
        weight_(table_->approx_row_bytes()),
        shuffle_(epochs.shuffle),
        end_epoch_(epochs.count ? epochs.first + *epochs.count : UINT64_MAX) {
    enter(epochs.first, 0);
  }

  uint64_t pass_over(uint64_t count, Item& last) override {
    if (count == 0 || size_ == 0 || epoch_ >= end_epoch_) return Stage::pass_over(count, last);
    const __uint128_t left = __uint128_t{end_epoch_ - epoch_} * size_ - index_;
    const auto passed = static_cast<uint64_t>(std::min<__uint128_t>(count, left));
    const uint64_t target = index_ + passed - 1;
    if (target < size_) {
      index_ = target;
    } else {
      enter(epoch_ + target / size_, target % size_);
    }
    pull(last);
    return passed;
  }

  State save() const override { return {{"epoch", epoch_}, {"index", index_}}; }

  void restore(const State& state) override {
    enter(state.number("epoch"), state.number("index", std::max<uint64_t>(size_, 1) - 1));
  }

 private:
  Place place(const Item& item) const override {
    return table_->place(item.record).value_or(Place{.record = item.record});
  }
  Value load(const Item& item) const override { return table_->row(item.record); }
  Value load_batch(std::span<const Item> items) const override {
    std::vector<uint64_t> numbers;
    for (const Item& item : items) numbers.push_back(item.record);
    std::optional<Value> columns = table_->gather(numbers);
    if (!columns) reject("not a batch source");
    return std::move(*columns);
  }

  bool next(Item& item) override {
    if (size_ == 0 && end_epoch_ == UINT64_MAX) {
      reject("the input is empty, so this endless stream would never give an element");
    }
    if (size_ == 0 || epoch_ >= end_epoch_) return false;
    const uint64_t row = shuffle_ ? order_(index_) : index_;
    item = {};
    item.source = this;
    item.record = row;
    item.random = random_.child(row);
    item.epoch = static_cast<uint32_t>(epoch_);
    item.set_weight(weight_);
    if (++index_ == size_) enter(epoch_ + 1, 0);
    return true;
  }

  void enter(uint64_t epoch, uint64_t index) {
    epoch_ = epoch;
    index_ = index;
    random_ = Random(derive_seed(setup_.seed, epoch));
    order_ = Permutation(size_, random_.split());
  }

  const RowSetPtr table_;
  const uint64_t size_;
  const uint64_t weight_;
  const bool shuffle_;
  const uint64_t end_epoch_;
  uint64_t epoch_ = 0;
  uint64_t index_ = 0;
  Random random_;
  Permutation order_ = Permutation(0, Random());
};

}  // namespace

Stage& slice_stage(const StageSetup& setup, RowSetPtr table, Epochs epochs) {
  return setup.runtime.make<SliceStage>(setup, std::move(table), epochs);
}

}  // namespace feedline
