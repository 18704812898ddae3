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
        shards_(epochs.shards),
        row_bytes_(rows_->approx_row_bytes()),
        remote_bytes_(rows_->approx_remote_bytes()),
        reads_many_(rows_->reads_many()),
        is_remote_(rows_->is_remote()),
        shuffle_(epochs.shuffle),
        end_epoch_(epochs.count ? epochs.first + *epochs.count : UINT64_MAX) {
    if (is_remote_) ++setup.runtime.parts().remote_row_sets;
    start_at(epochs.first, 0);
    redeemer_.routes.front().make_rows = [this](auto tickets, auto items) {
      make_rows(tickets, items);
    };
  }

  // The ordering thread must know remote rows, to request them early.
  const Redeemer* redeemer() const override { return is_remote_ ? nullptr : &redeemer_; }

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
    start_at(state.number("epoch"), state.number("index", std::max<uint64_t>(size_, 1) - 1));
  }

 private:
  // All that the order and the draws of one epoch follow from.
  struct Epoch {
    Epoch(const RowsStage& stage, uint64_t number)
        : number(number),
          random(derive_seed(stage.setup_.seed, number)),
          order_random(random.split()),
          order(stage.size_ / stage.repeats_, order_random) {}

    uint64_t number;
    Random random;
    Random order_random;
    Permutation order;
  };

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
  uint64_t approx_remote_bytes() const override { return remote_bytes_; }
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

  bool has_ended() const {
    if (size_ == 0 && end_epoch_ == UINT64_MAX) {
      reject("the input is empty, so this endless stream would never give an element");
    }
    return size_ == 0 || epoch_ >= end_epoch_;
  }

  void advance(uint64_t count, Driver& driver) {
    driver.add_replay_cost(replay_cost_of(count));
    index_ += count;
    if (index_ == size_) enter(epoch_ + 1, 0);
  }

  bool next(Item& item, Driver& driver) override {
    if (has_ended()) return false;
    if (!latest_ || latest_->number != epoch_) latest_.emplace(*this, epoch_);
    make_row(*latest_, index_, row_at(*latest_, index_), item);
    advance(1, driver);
    return true;
  }

  // A ticket's number counts the rows from the start of `first_epoch_`.
  size_t next_tickets(std::span<Ticket> tickets, Driver& driver) override {
    if (has_ended()) return 0;
    const uint64_t count = std::min<uint64_t>(tickets.size(), size_ - index_);
    const uint64_t first = (epoch_ - first_epoch_) * size_ + index_;
    for (uint64_t i = 0; i < count; ++i) tickets[i] = Ticket(first + i);
    advance(count, driver);
    return count;
  }

  // On any thread.
  void make_rows(std::span<const Ticket> tickets, std::span<Item> items) const {
    // The rows are found first and apart, so that the CPU can overlap their long sums.
    std::array<uint64_t, 64> rows;
    for (size_t done = 0, count = 0; done < tickets.size(); done += count) {
      const uint64_t epochs = tickets[done].number() / size_;
      const Epoch epoch(*this, first_epoch_ + epochs);
      const auto index_of = [&](size_t i) { return tickets[done + i].number() - epochs * size_; };
      const size_t most = std::min(rows.size(), tickets.size() - done);
      for (count = 0; count < most && index_of(count) < size_; ++count)
        rows[count] = row_at(epoch, index_of(count));
      for (size_t i = 0; i < count; ++i) make_row(epoch, index_of(i), rows[i], items[done + i]);
    }
  }

  void make_row(const Epoch& epoch, uint64_t index, uint64_t row, Item& item) const {
    item.bytes = {};
    item.payload.reset();
    item.pending_steps = nullptr;
    item.offset = 0;
    item.source = SourceRef::lasting(*this);
    item.record = row;
    // A row that may come twice in an epoch draws by its place there, and any other by its number.
    item.random = epoch.random.child(weights_ || repeats_ > 1 ? index : row);
    item.epoch = static_cast<uint32_t>(epoch.number);
    item.set_approx_bytes(row_bytes_);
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

  // A shard takes every `shards_`-th row. So the first halves of that many pairs come together, and
  // then their second halves. The rows that are left over at the end of an epoch pair up likewise.
  uint64_t without_shards(uint64_t index) const {
    const uint64_t turn = index % (2 * shards_);
    const uint64_t start = index - turn;
    if (turn >= shards_) return start + 2 * (turn - shards_) + 1;
    const uint64_t pairs = std::max(size_ - start, shards_) - shards_;
    return start + turn + std::min(turn, pairs);
  }

  uint64_t row_at(const Epoch& epoch, uint64_t index) const {
    const uint64_t position = repeats_ > 1 ? without_repeats(without_shards(index)) : index;
    if (weights_) return (*weights_)(epoch.order_random.child(position).uniform());
    return shuffle_ ? epoch.order(position) : position;
  }

  void enter(uint64_t epoch, uint64_t index) {
    epoch_ = epoch;
    index_ = index;
  }

  void start_at(uint64_t epoch, uint64_t index) { enter(first_epoch_ = epoch, index); }

  const RowSetPtr rows_;
  const uint64_t size_;  // of an epoch
  const std::shared_ptr<const WeightedChoice> weights_;
  const uint64_t repeats_;
  const uint64_t shards_;
  const uint64_t row_bytes_;
  const uint64_t remote_bytes_;
  const bool reads_many_;
  const bool is_remote_;
  const bool shuffle_;
  Redeemer redeemer_;
  uint64_t first_epoch_ = 0;
  // The workers read all above, and so the rest is on another cache line.
  alignas(64) uint64_t end_epoch_;
  bool is_extended_ = false;  // to the end of an epoch that was begun under an earlier plan
  uint64_t epoch_ = 0;
  uint64_t index_ = 0;
  std::optional<Epoch> latest_;
};

}  // namespace

Stage& rows_stage(const StageSetup& setup, RowSetPtr rows, Epochs epochs) {
  return setup.runtime.make<RowsStage>(setup, std::move(rows), std::move(epochs));
}

}  // namespace feedline
