// A job whose elements one worker evaluates in turn.

#include "feedline/engine/column_pass.h"
#include "feedline/engine/evaluate.h"
#include "feedline/engine/job_queue.h"
#include "feedline/engine/runs.h"
#include "feedline/memory/task_memory.h"
#include "feedline/value/gather.h"
#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

// Packing copies a row, which pays only if the row is small.
constexpr uint64_t kLargestPackedRow = 32 << 10;

// Elements that are loaded together pass before their sizes are known, so they must be few.
constexpr size_t kLoadedTogether = 16;

class ElementJob final : public Job {
 public:
  ElementJob(JobQueue& queue, JobInput elements)
      : Job(queue, std::move(elements)), done_(input.items.size()) {}

  void start() override {
    if (input.tickets.empty()) find_done();
    if (std::ranges::find(done_, 0) == done_.end()) return complete(1, 0, 0);
    submit({0, done_.size()}, /*urgent=*/false);
  }

 private:
  void find_done() {
    const bool has_finisher = queue_.options().finisher != nullptr;
    for (size_t i = 0; i < done_.size(); ++i) {
      const Item& item = input.items[i];
      done_[i] = has_finisher ? item.failure() != nullptr : item.is_evaluated();
    }
  }

  void work(Range range) noexcept override {
    TaskMemory memory(queue_.runtime().budget());
    std::optional<Timed> timed(busy_ns_);
    if (!input.tickets.empty()) {
      input.redeemer->redeem(input.tickets, input.items);
      input.tickets.clear();
      find_done();
    }
    if (queue_.options().gives_tickets && !std::exchange(tried_columns_, true)) pack_small_rows();
    for (size_t i = range.begin, loaded_until = 0; i < range.end; ++i) {
      if (done_[i]) continue;
      const uint64_t expected = queue_.flow().expected_result();
      if (!claim(expected)) {
        if (park(i, {i, range.end})) return;
        claim(expected, /*anyway=*/true);
      }
      if (i >= loaded_until && awaits_load_of_many(input.items[i])) {
        loaded_until = std::min(i + kLoadedTogether, range.end);
        load_together(std::span(input.items).subspan(i, loaded_until - i));
      }
      Item& item = input.items[i];
      const uint64_t before = item.held_bytes();
      advance_by_runs(std::span(input.items).subspan(i, range.end - i));
      attempt(item, [&] { finish(item, value_of(item)); });
      correct_claim(expected + before, item.approx_bytes);
      note_result(item);
      memory.forget_charges();
    }
    timed.reset();
    complete(1, result_bytes_, largest_result_);
  }

  void note_result(const Item& item) {
    done_[&item - input.items.data()] = true;
    drop_locals(item);
    result_bytes_ += item.approx_bytes;
    if (item.approx_bytes <= largest_result_) return;
    largest_result_ = item.approx_bytes;
    queue_.flow().note_result(largest_result_);
  }

  // Whatever this leaves undone goes the usual way.
  void pack_small_rows() {
    const uint64_t expected = queue_.flow().expected_result();
    if (expected > kLargestPackedRow || !reserve(expected * input.items.size())) return;
    const uint64_t before = held_bytes();
    try {
      for (std::vector<Item*>& group : group_by_work(input.items)) {
        const Item& first = *group.front();
        if (first.is_evaluated() || first.approx_bytes > kLargestPackedRow) continue;
        if (std::optional<ColumnPass> pass = ColumnPass::run(std::move(group))) pack(*pass);
      }
    } catch (const std::exception&) {
      // Some rows may be half done, so none of them can be tried again.
      for (size_t i = 0; i < done_.size(); ++i) {
        if (!done_[i]) hold_current_failure(input.items[i]);
      }
    }
    correct_claim(before, held_bytes());
  }

  uint64_t held_bytes() const {
    uint64_t total = 0;
    for (const Item& item : input.items) total += item.held_bytes();
    return total;
  }

  void pack(ColumnPass& pass) {
    KeySelection by_rows(pass.columns());
    pass.select_for_remaining_steps(by_rows);
    if (!by_rows.is_empty()) return finish_rows(pass, by_rows);
    if (!queue_.runtime().row_packer().pack(pass.columns(), pass.rows())) return;
    for (const Item* row : pass.rows()) note_result(*row);
  }

  // Takes the selected keys through the remaining steps. The rows are packed if their results are
  // small and alike, and otherwise become values. It stops early if they take much memory.
  void finish_rows(ColumnPass& pass, const KeySelection& by_rows) {
    std::vector<Item*> rows;
    std::vector<uint64_t> indexes;
    std::vector<Value> values;
    std::vector<Item> in_runs(pass.rows().size());
    for (size_t index = 0; index < in_runs.size(); ++index) {
      if (awaits_run(*pass.rows()[index])) in_runs[index] = pass.selected_item(index, by_rows);
    }
    const auto finished = [&](size_t index, Item& row) {
      if (!in_runs[index].payload) return pass.finish_row(index, by_rows, {row});
      advance_by_runs(std::span(in_runs).subspan(index));
      Value value = value_of(in_runs[index]);
      row.random = in_runs[index].random;
      return value;
    };
    for (size_t index = 0; index < pass.rows().size(); ++index) {
      Item& row = *pass.rows()[index];
      if (!attempt(row, [&] { values.push_back(finished(index, row)); })) continue;
      rows.push_back(&row);
      indexes.push_back(index);
      if (footprint(values.back()) > kLargestPackedRow) break;
    }
    const bool alike = !rows.empty() && !by_rows.is_all() && stack_is_reversible(values);
    if (!alike ||
        !queue_.runtime().row_packer().pack(
            by_rows.put_back(gather_rows(pass.columns(), indexes), stack(values)), rows)) {
      for (size_t i = 0; i < rows.size(); ++i) {
        Value whole =
            by_rows.is_all() ? Value() : row_of(pass.columns(), static_cast<int64_t>(indexes[i]));
        rows[i]->hold(by_rows.put_back(std::move(whole), std::move(values[i])));
      }
    }
    for (const Item* row : rows) note_result(*row);
  }

  // Only one task at a time works on the job, so these need no lock.
  std::vector<uint8_t> done_;
  bool tried_columns_ = false;
  uint64_t result_bytes_ = 0;
  uint64_t largest_result_ = 0;
};

}  // namespace

std::shared_ptr<Job> element_job(JobQueue& queue, JobInput input) {
  return std::make_shared<ElementJob>(queue, std::move(input));
}

}  // namespace feedline
