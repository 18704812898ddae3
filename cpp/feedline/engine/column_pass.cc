#include "feedline/engine/column_pass.h"

#include <algorithm>
#include <unordered_map>

#include "feedline/engine/evaluate.h"
#include "feedline/engine/runs.h"
#include "feedline/value/gather.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

// From this size on, the cost of going row by row is lost in that of the row. It is then better to
// load and parse each row on the worker that does the rest of it.
constexpr uint64_t kLargeRow = 8 << 10;

Array stack_records(std::span<Item* const> rows) {
  constexpr size_t kAhead = 16;
  Array records(DType::kString, {std::ssize(rows)});
  const std::span<Bytes> strings = records.items<Bytes>();
  for (size_t row = 0; row < rows.size(); ++row) {
    if (row + kAhead < rows.size()) rows[row + kAhead]->bytes.prefetch();
    Bytes* record =
        std::construct_at(&strings[row], rows[row]->bytes.share());  // over an empty one
    record->set_kind(rows[row]->record_kind());
  }
  return records;
}

// Numbers the different keys that it is asked for, in order. Asking for the latest again is free.
template <class Key>
class Numbering {
 public:
  uint32_t operator()(Key key) {
    if (numbers_.empty() || key != latest_.first) {
      latest_ = *numbers_.try_emplace(key, numbers_.size()).first;
    }
    return latest_.second;
  }

 private:
  std::unordered_map<Key, uint32_t> numbers_;
  std::pair<Key, uint32_t> latest_ = {};
};

std::optional<Value> load_from_sources(std::span<Item* const> rows) {
  const Source* first = rows.front()->source.get();
  if (std::ranges::all_of(rows, [&](const Item* row) { return row->source.get() == first; })) {
    std::vector<uint64_t> numbers(rows.size());
    std::ranges::transform(rows, numbers.begin(), &Item::record);
    return first->load_columns(numbers);
  }
  std::vector<std::pair<const Source*, std::vector<uint64_t>>> wanted;
  std::vector<RowChoice> choices;
  choices.reserve(rows.size());
  Numbering<const Source*> numbering;
  for (const Item* row : rows) {
    const uint32_t part = numbering(row->source.get());
    if (part == wanted.size()) wanted.push_back({row->source.get(), {}});
    choices.push_back({part, wanted[part].second.size()});
    wanted[part].second.push_back(row->record);
  }
  std::vector<Value> loaded;
  std::vector<const Value*> parts;
  loaded.reserve(wanted.size());
  for (const auto& [source, numbers] : wanted) {
    std::optional<Value> columns = source->load_columns(numbers);
    if (!columns) return std::nullopt;
    parts.push_back(&loaded.emplace_back(std::move(*columns)));
    if (!have_one_layout(loaded.front(), loaded.back())) return std::nullopt;
  }
  return gather_rows(parts, choices);
}

uint64_t kind_of_work(const Item& item) {
  uint64_t hash = StepList::work_hash(item) + (item.bytes ? 0 : item.payload ? 1 : 2);
  if (const auto* zipped = item.get<Zipped>()) {
    hash += reinterpret_cast<uintptr_t>(zipped->keys.get());
    for (const Item& part : zipped->parts) hash = derive_seed(hash, kind_of_work(part));
  }
  return hash;
}

bool are_plainly_alike(const Item& a, const Item& b) {
  return a.pending_steps == b.pending_steps && !a.payload && !b.payload && !a.bytes == !b.bytes;
}

// Whatever went wrong will happen again when the rows are done one by one, and find its row.
template <class Work>
std::optional<Value> or_nothing(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code == Code::kCancelled) throw;
    return std::nullopt;
  }
}

}  // namespace

std::vector<std::vector<Item*>> group_by_work(std::span<Item> items) {
  std::vector<std::vector<Item*>> groups;
  Numbering<uint64_t> numbering;
  uint32_t group = 0;
  for (Item& item : items) {
    if (&item == items.data() || !are_plainly_alike(item, (&item)[-1]))
      group = numbering(kind_of_work(item));
    if (group == groups.size()) groups.emplace_back().reserve(group == 0 ? items.size() : 0);
    groups[group].push_back(&item);
  }
  return groups;
}

KeySelection::KeySelection(const Value& columns) {
  for (size_t i = 0; columns.children() != nullptr && i < columns.children()->size(); ++i) {
    names_.push_back(columns.child_name(i));
  }
}

bool KeySelection::has_entry(size_t index) const {
  return is_all_ || std::ranges::find(chosen_, index) != chosen_.end();
}

void KeySelection::add_entry(size_t index) {
  if (names_.empty()) add_all();
  if (has_entry(index)) return;
  chosen_.insert(std::ranges::upper_bound(chosen_, index), index);
  std::vector<std::string> names;
  names.reserve(chosen_.size());
  for (const size_t one : chosen_) names.push_back(names_[one]);
  chosen_names_ = make_keys(std::move(names));
}

void KeySelection::add_path(std::string_view path) {
  bool found = false;
  for (size_t i = 0; i < names_.size() && !path.empty(); ++i) {
    if (names_[i].empty() || !paths_overlap(names_[i], path)) continue;
    add_entry(i);
    found = found || names_[i].size() <= path.size();
  }
  if (!found) add_all();  // which also lets the error for a wrong key list the right ones
}

Value KeySelection::row_of(const Value& columns, size_t index) const {
  const auto row = static_cast<int64_t>(index);
  if (is_all_) return feedline::row_of(columns, row);
  Dict selected = {chosen_names_, {}};
  selected.items.reserve(chosen_.size());
  for (const size_t one : chosen_) {
    selected.items.push_back(feedline::row_of((*columns.children())[one], row));
  }
  return selected;
}

Value KeySelection::put_back(Value whole, Value selected) const {
  if (is_all_) return selected;
  for (size_t i = 0; i < chosen_.size(); ++i) {
    (*whole.children())[chosen_[i]] = std::move((*selected.children())[i]);
  }
  return whole;
}

std::optional<ColumnPass> ColumnPass::run(std::vector<Item*> rows) {
  const Item& first = *rows.front();
  const std::span<const Step* const> steps = StepList::of(first);
  if (first.payload && first.get<Zipped>() == nullptr) return std::nullopt;
  if (!std::ranges::all_of(steps, &Step::takes_columns)) {
    const bool gains = steps.front()->takes_columns() || !steps.front()->keys().empty();
    if (!gains || first.approx_bytes >= kLargeRow) return std::nullopt;
  }
  std::optional<Value> columns = or_nothing([&] {
    if (first.payload) return load_zipped(rows);
    return first.bytes ? Value(stack_records(rows)) : load_from_sources(rows);
  });
  if (!columns) return std::nullopt;

  ColumnPass pass(std::move(rows), std::move(*columns));
  std::vector<uint64_t> step_ns;
  for (const Step* step : steps) {
    const Clock::time_point start = Clock::now();
    if (!step->takes_columns() || !pass.try_step(*step)) break;
    if (pass.rows_.empty()) return std::nullopt;
    step_ns.push_back(nanoseconds_since(start));
  }
  pass.meter(step_ns);
  return pass;
}

// Nothing unless all the steps of all parts can be done by columns, without a failure.
std::optional<Value> ColumnPass::load_zipped(std::span<Item* const> rows) {
  const Zipped& model = *rows.front()->get<Zipped>();
  for (const Item& part : model.parts) {
    if (!std::ranges::all_of(StepList::of(part), &Step::takes_columns)) return std::nullopt;
  }
  std::vector<Value> columns;
  for (size_t index = 0; index < model.parts.size(); ++index) {
    std::vector<Item*> parts;
    for (const Item* row : rows) parts.push_back(&row->get<Zipped>()->parts[index]);
    const size_t steps = StepList::of(*parts.front()).size();
    std::optional<ColumnPass> pass = run(std::move(parts));
    if (!pass || pass->rows_.size() < rows.size() || pass->steps_done_ < steps) return std::nullopt;
    columns.push_back(std::move(pass->columns_));
  }
  return model.join(std::move(columns));
}

bool ColumnPass::try_step(const Step& step) {
  RowFailures failures;
  std::optional<Value> result = or_nothing([&] {
    return step.apply_to_columns(columns_, {rows_, failures});
  });
  if (!result) return false;
  columns_ = std::move(*result);
  ++steps_done_;
  if (!failures.empty()) drop_rows(failures);
  return true;
}

void ColumnPass::drop_rows(RowFailures& failures) {
  for (auto& [row, error] : failures) {
    error.locate(rows_[row]->place());
    std::exchange(rows_[row], nullptr)->hold_failure(std::move(error));
  }
  std::vector<RowRun> kept = {{0, 0, 0}};
  for (const Item* row : rows_) {
    const int64_t next = kept.back().end + 1;
    if (row == nullptr) kept.push_back({0, next, next});
    kept.back().end = next;
  }
  std::erase(rows_, nullptr);
  const Value* whole = &columns_;
  columns_ = gather_runs({&whole, 1}, kept);
}

// One row's steps did the work for all, but each row is counted for its own.
void ColumnPass::meter(std::span<const uint64_t> step_ns) const {
  if (step_ns.empty()) return;
  std::vector<std::pair<const Item*, uint64_t>> counts;
  Numbering<const StepList*> numbering;
  for (const Item* row : rows_) {
    const uint32_t list = numbering(row->pending_steps);
    if (list == counts.size()) counts.emplace_back(row, 0);
    ++counts[list].second;
  }
  for (const auto& [row, count] : counts) {
    for (size_t i = 0; i < step_ns.size(); ++i) {
      const std::vector<Meter*>& meters = StepList::of(*row)[i]->meters;
      for (Meter* one : meters) one->worked_on.add(count);
      if (!meters.empty()) meters.front()->busy_ns.add(step_ns[i] * count / rows_.size());
    }
  }
}

void ColumnPass::select_for_remaining_steps(KeySelection& selection) const {
  for (const Step* step : StepList::of(*rows_.front()).subspan(steps_done_)) {
    if (step->keys().empty()) selection.add_all();
    for (const std::string& key : step->keys()) selection.add_path(key);
  }
}

Item ColumnPass::selected_item(size_t index, const KeySelection& selection) const {
  const Item& row = *rows_[index];
  return {{},
          std::make_unique<Payload>(Payload{selection.row_of(columns_, index)}),
          row.pending_steps->from(steps_done_),
          row.source,
          row.record,
          row.offset,
          row.random,
          row.epoch,
          row.approx_bytes};
}

void ColumnPass::ready_rows_for_runs(const KeySelection& selection) const {
  for (size_t index = 0; index < rows_.size() && !selection.is_empty(); ++index) {
    if (awaits_run(*rows_[index])) *rows_[index] = selected_item(index, selection);
  }
}

Value ColumnPass::finish_row(size_t index, const KeySelection& selection,
                             const StepCall& call) const {
  return apply_steps(selection.row_of(columns_, index), call, steps_done_);
}

}  // namespace feedline
