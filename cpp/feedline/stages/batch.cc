// Groups consecutive elements. The workers stack them later.
#include "feedline/stages/stages.h"

namespace feedline {
namespace {

constexpr uint64_t kFewestForTickets = 8;    // since the first and the last row are items anyway
constexpr uint64_t kMostReserved = 1 << 16;  // a huge size may just mean "all that there is"

class BatchStage final : public Stage {
 public:
  BatchStage(const StageSetup& setup, Stage& input, BatchOptions options)
      : Stage(setup),
        input_(input),
        options_(std::move(options)),
        share_(options_.size / options_.share_count),
        stacking_{options_.padding
                      ? Padding{Padding::Kind::kAll, *options_.padding, options_.pad_side}
                      : Padding(),
                  options_.ragged_keys, pads(options_.remainder),
                  options_.remainder == Remainder::kPad, options_.lists_rows} {}

  State save() const override { return input_.save(); }
  void restore(const State& state, Driver& driver) override { input_.restore(state, driver); }

 private:
  bool next(Item& item, Driver& driver) override {
    const uint64_t ahead = options_.share_index * share_;
    const uint64_t behind = options_.size - ahead - share_;
    Item before;
    Item after;
    const uint64_t passed_before = input_.pass_over(ahead, before, driver);
    PendingBatch batch = take_batch(driver);
    const uint64_t passed_after = input_.pass_over(behind, after, driver);

    std::vector<Item>& rows = batch.rows;
    const uint64_t taken = rows.size() + batch.tickets.size();
    const uint64_t found = passed_before + taken + passed_after;
    if (found == 0 || (found < options_.size && options_.remainder == Remainder::kDrop))
      return false;
    if (taken < share_ && pads(options_.remainder)) {
      fill_up(batch, rows.empty() ? std::move(before) : rows.back().clone(), share_);
    }
    item = batch_item(std::move(batch), setup_.seed);
    return true;
  }

  PendingBatch take_batch(Driver& driver) {
    const Redeemer* redeemer = input_.redeemer();
    if (redeemer == nullptr || share_ < kFewestForTickets || share_ > kMostReserved)
      return {take_rows(driver), &stacking_};
    PendingBatch batch = {.rows = {}, .stacking = &stacking_, .redeemer = redeemer};
    Item first;
    if (!input_.pull(first, driver)) return batch;
    batch.rows.reserve(2);
    batch.rows.push_back(std::move(first));
    batch.tickets = take_tickets(share_ - 1, driver);
    if (batch.tickets.empty()) return batch;
    redeemer->redeem({&batch.tickets.back(), 1}, {&batch.rows.emplace_back(), 1});
    batch.tickets.pop_back();
    return batch;
  }

  std::vector<Ticket> take_tickets(size_t most, Driver& driver) {
    std::vector<Ticket> tickets(most);
    size_t count = 0;
    while (count < most) {
      const size_t more = input_.pull_tickets(std::span(tickets).subspan(count), driver);
      if (more == 0) break;
      count += more;
    }
    tickets.resize(count);
    return tickets;
  }

  std::vector<Item> take_rows(Driver& driver) {
    std::vector<Item> rows;
    rows.reserve(std::min(share_, kMostReserved));
    uint64_t bytes = 0;
    while (rows.size() < share_) {
      if (!input_.pull(rows.emplace_back(), driver)) {
        rows.pop_back();
        break;
      }
      bytes += rows.back().held_bytes() + sizeof(Item);
      if (rows.size() % kMostReserved == 0) check_growth(rows.size(), bytes);
    }
    return rows;
  }

  void check_growth(size_t rows, uint64_t bytes) const {
    Interrupt::check();
    // The default limit is only a share. Half the machine is what a batch can have in fact.
    const std::optional<uint64_t> machine = setup_.runtime.options().largest_pool;
    const uint64_t limit = machine ? *machine / 2 : setup_.runtime.budget().limit();
    if (bytes <= limit) return;
    fail(Code::kResourceExhausted, "a batch does not fit in memory_limit=", limit, " bytes; about ",
         limit / (bytes / rows), " rows would. Lower batch_size, or raise memory_limit");
  }

  Stage& input_;
  const BatchOptions options_;
  const uint64_t share_;
  const Stacking stacking_;
};

}  // namespace

Stage& batch_stage(const StageSetup& setup, Stage& input, BatchOptions options) {
  return setup.runtime.make<BatchStage>(setup, input, std::move(options));
}

}  // namespace feedline
