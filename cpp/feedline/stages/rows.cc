// The rows of a row set, epoch after epoch.
#include "feedline/base/permutation.h"
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

class RowsStage final : public Stage, Source {
 public:
  RowsStage(const StageSetup& setup, RowSetPtr rows, Epochs epochs)
      : Stage(setup),
        Source(++setup.runtime.parts().sources),
        rows_(std::move(rows)),
        size_(rows_->size() * epochs.repeats),
        weights_(std::move(epochs.weights)),
        repeats_(epochs.repeats),
        row_bytes_(rows_->approx_row_bytes()),
        reads_many_(rows_->reads_many()),
        is_remote_(rows_->is_remote()),
        shuffle_(epochs.shuffle),
        end_epoch_(epochs.count ? epochs.first + *epochs.count : UINT64_MAX) {
    if (is_remote_) ++setup.runtime.parts().remote_row_sets;
    enter(epochs.first, 0);
  }

  uint64_t pass_over(uint64_t count, Item& last, Driver& driver) override {
    if (count == 0 || size_ == 0 || epoch_ >= end_epoch_)
      return Stage::pass_over(count, last, driver);
    const __uint128_t left = __uint128_t{end_epoch_ - epoch_} * size_ - index_;
    const auto passed = static_cast<uint64_t>(std::min<__uint128_t>(count, left));
    const uint64_t target = index_ + passed - 1;
    if (target < size_) {
      index_ = target;
    } else {
      enter(epoch_ + target / size_, target % size_);
    }
    if (passed > 1) driver.add_replay_cost(replay_cost_of(passed - 1));
    pull(last, driver);
    return passed;
  }

  State save() const override {
    if (!is_extended_) return {{"epoch", epoch_}, {"index", index_}};
    return {{"epoch", epoch_}, {"index", index_}, {"end_epoch", end_epoch_}};
  }

  Progress progress() const override {
    return {epoch_ * size_ + index_, epoch_ + (index_ > 0 ? 1 : 0)};
  }

  void restore(const State& state, Driver& /*driver*/) override {
    is_extended_ = state.has("end_epoch");
    if (is_extended_) end_epoch_ = state.number("end_epoch");
    enter(state.number("epoch"), state.number("index", std::max<uint64_t>(size_, 1) - 1));
  }

 private:
  Place place(const Item& item) const override {
    return rows_->place(item.record).value_or(Place{.record = item.record});
  }
  Value load(const Item& item) const override {
    const Working working(setup_.meter);
    return rows_->row(item.record);
  }
  bool loads_many() const override { return reads_many_; }
  std::vector<Value> load_many(std::span<const uint64_t> numbers) const override {
    const Working working(setup_.meter);
    return rows_->rows(numbers);
  }
  bool loads_remotely() const override { return is_remote_; }
  void read_early(std::span<const uint64_t> numbers, EarlyReads& reads) const override {
    rows_->read_early(numbers, reads);
  }
  std::optional<Value> load_columns(std::span<const uint64_t> numbers) const override {
    return rows_->gather(numbers);
  }

  // Jumping costs nothing, but counts the same, so that all ranks take the same marks.
  uint64_t replay_cost_of(uint64_t count) const {
    return std::min<uint64_t>(count, 1 << 20) * std::max(row_bytes_, kLeastReplayCost);
  }

  bool next(Item& item, Driver& driver) override {
    if (size_ == 0 && end_epoch_ == UINT64_MAX) {
      reject("the input is empty, so this endless stream would never give an element");
    }
    if (size_ == 0 || epoch_ >= end_epoch_) return false;
    const uint64_t row = row_at(repeats_ > 1 ? without_repeats(index_) : index_);
    item = {};
    item.source = SourceRef::lasting(*this);
    item.record = row;
    // A row that may come twice in an epoch draws by its place there, and any other by its number.
    item.random = random_.child(weights_ || repeats_ > 1 ? index_ : row);
    driver.add_replay_cost(replay_cost_of(1));
    item.epoch = static_cast<uint32_t>(epoch_);
    item.set_approx_bytes(row_bytes_);
    if (++index_ == size_) enter(epoch_ + 1, 0);
    return true;
  }

  // Pairs come as a b a b. An odd last row joins the last pair, as a b c a b c, so that no row is
  // its own neighbour.
  uint64_t without_repeats(uint64_t index) const {
    const uint64_t rows = size_ / repeats_;
    const uint64_t last_group = rows < 2 ? 0 : (rows - 2) / 2 * 2;
    if (index >= last_group * repeats_)
      return last_group + (index - last_group * repeats_) % (rows - last_group);
    return index / (2 * repeats_) * 2 + index % 2;
  }

  uint64_t row_at(uint64_t position) const {
    if (weights_) return (*weights_)(order_random_.child(position).uniform());
    return shuffle_ ? order_(position) : position;
  }

  void enter(uint64_t epoch, uint64_t index) {
    epoch_ = epoch;
    index_ = index;
    random_ = Random(derive_seed(setup_.seed, epoch));
    order_random_ = random_.split();
    order_ = Permutation(size_ / repeats_, order_random_);
  }

  const RowSetPtr rows_;
  const uint64_t size_;  // of an epoch
  const std::shared_ptr<const WeightedChoice> weights_;
  const uint64_t repeats_;
  const uint64_t row_bytes_;
  const bool reads_many_;
  const bool is_remote_;
  const bool shuffle_;
  uint64_t end_epoch_;
  bool is_extended_ = false;  // to the end of an epoch that was begun under an earlier plan
  uint64_t epoch_ = 0;
  uint64_t index_ = 0;
  Random random_;
  Random order_random_;
  Permutation order_ = Permutation(0, Random());
};

}  // namespace

Stage& rows_stage(const StageSetup& setup, RowSetPtr rows, Epochs epochs) {
  return setup.runtime.make<RowsStage>(setup, std::move(rows), std::move(epochs));
}

}  // namespace feedline
