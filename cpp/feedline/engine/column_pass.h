// Evaluating many rows at once, as columns.
//
// That is ten times as fast as a row at a time for small records, because nothing is allocated for
// each value. Rows whose steps do the same work go through the longest run of steps that take
// columns. The remaining steps go row by row, but on rows of only the keys that they touch.
#pragma once

#include <optional>
#include <vector>

#include "feedline/engine/step.h"

namespace feedline {

// Divides `items` into groups that a `ColumnPass` could take together, in order of first rows.
std::vector<std::vector<Item*>> group_by_work(std::span<Item> items);

// Some of the top-level entries of a dict or tuple of columns.
class KeySelection {
 public:
  // Selects nothing of `columns` yet. If those are a single leaf, the leaf is the only entry.
  explicit KeySelection(const Value& columns);

  bool is_empty() const { return !is_all_ && chosen_.empty(); }
  // Whether rows need the whole element, whose structure their steps may then change.
  bool is_all() const { return is_all_; }

  void add_all() { is_all_ = true; }
  void add_entry(size_t index);
  // Adds the entries that a key path may lead into.
  void add_path(std::string_view path);
  bool has_entry(size_t index) const;

  // Row `index` of the selected columns. Unless that is all, it is a dict of just those.
  Value row_of(const Value& columns, size_t index) const;

  // Puts the entries of `selected`, which is nested as `row_of` gives it, back into `whole`.
  Value put_back(Value whole, Value selected) const;

 private:
  std::vector<std::string> names_;  // of all entries
  std::vector<size_t> chosen_;      // in order, so that errors come as they would from whole rows
  Keys chosen_names_;
  bool is_all_ = false;
};

// The columns of one group of rows, after the steps that take columns.
class ColumnPass {
 public:
  // Nothing if the rows are better done one by one, or must be. Rows that a step lists as bad get
  // their failure, and leave the pass; no other is changed. It throws only if the feed is stopped.
  static std::optional<ColumnPass> run(std::vector<Item*> rows);

  // There is at least one row, and row i of the columns belongs to `rows()[i]`.
  const std::vector<Item*>& rows() const { return rows_; }
  Value& columns() { return columns_; }
  const Value& columns() const { return columns_; }

  // Adds what the remaining steps touch.
  void select_for_remaining_steps(KeySelection& selection) const;

  // A copy of row `index` that has only the selected part, and the steps that remain.
  Item selected_item(size_t index, const KeySelection& selection) const;
  // Puts that in the place of each row that awaits a run.
  void ready_rows_for_runs(const KeySelection& selection) const;

  // Takes the selected part of row `index` through the remaining steps.
  Value finish_row(size_t index, const KeySelection& selection, const StepCall& call) const;

 private:
  ColumnPass(std::vector<Item*> rows, Value columns)
      : rows_(std::move(rows)), columns_(std::move(columns)) {}

  static std::optional<Value> load_zipped(std::span<Item* const> rows);
  bool try_step(const Step& step);
  void drop_rows(RowFailures& failures);
  void meter(std::span<const uint64_t> step_ns) const;

  std::vector<Item*> rows_;
  Value columns_;
  size_t steps_done_ = 0;
};

}  // namespace feedline
