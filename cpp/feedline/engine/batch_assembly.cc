#include "feedline/engine/batch_assembly.h"

#include "feedline/engine/evaluate.h"
#include "feedline/value/objects.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

// Spreading rows over the workers costs a copy. It pays where so few batches fit the read-ahead
// that workers would stand idle, unless the rows are too small for a call each.
bool is_worth_spreading(const PendingBatch& batch) {
  constexpr uint64_t kHeavyRow = 64 << 10;
  constexpr uint64_t kHeavyBatch = 32 << 20;
  const uint64_t row_bytes = batch.rows.front().approx_bytes;
  return row_bytes >= kHeavyRow && row_bytes * batch.rows.size() > kHeavyBatch;
}

// Gives `columns` the order of keys of `model`. False if the two have other entries.
bool align_entries(Value& columns, const Value& model) {
  const auto* wanted = model.get<Dict>();
  auto* dict = columns.get<Dict>();
  if (wanted == nullptr || dict == nullptr) {
    const auto entries = [](const Value& one) {
      return one.children() ? one.children()->size() + 1 : 0;
    };
    return wanted == nullptr && dict == nullptr && entries(columns) == entries(model);
  }
  if (dict->keys == wanted->keys || *dict->keys == *wanted->keys) return true;
  if (!std::ranges::is_permutation(*dict->keys, *wanted->keys)) return false;
  Dict ordered = {wanted->keys, {}};
  for (const std::string& key : *wanted->keys) ordered.items.push_back(*dict->find(key));
  *dict = std::move(ordered);
  return true;
}

// A single leaf counts as its own only entry.
std::span<Value> entries_of(Value& columns) {
  return columns.children() != nullptr ? std::span(*columns.children()) : std::span(&columns, 1);
}

void mark_varlen(Value& value) {
  for_each_leaf(value, [](Value& leaf) {
    if (auto* array = leaf.get<Array>()) array->set_varlen(true);
  });
}

Array valid_rows(const PendingBatch& batch) {
  Array valid(DType::kBool, {std::ssize(batch.rows)});
  std::ranges::fill(valid.items<bool>(), true);
  for (const size_t row : batch.filling) valid.data<bool>()[row] = false;
  return valid;
}

Tuple listed(std::vector<Value> rows, const PendingBatch& batch) {
  if (batch.stacking->adds_valid) {
    const Array valid = valid_rows(batch);
    for (int64_t i = 0; Value & row : rows) row = Tuple{{std::move(row), valid.row(i++).copy()}};
  }
  return {std::move(rows), /*is_list=*/true};
}

void add_valid(Dict& columns, const PendingBatch& batch) {
  if (columns.find("valid") != nullptr) {
    throw Error(Code::kInvalidArgument, "remainder='pad' adds this key, but the element has it",
                {.key = "valid"});
  }
  columns.set("valid", valid_rows(batch));
}

PendingBatch& redeemed(PendingBatch& batch) {
  batch.redeem_tickets();
  return batch;
}

}  // namespace

BatchAssembly::BatchAssembly(PendingBatch& batch)
    : batch_(redeemed(batch)),
      places_(batch.rows.size(), {kNoPass, 0}),
      destination_(batch.rows.size()) {
  if (!is_worth_spreading(batch)) run_passes();
  select_keys_for_rows();
  if (!by_rows_.is_empty()) values_.resize(batch.rows.size());
  for (const ColumnPass& pass : passes_) pass.ready_rows_for_runs(by_rows_);
}

void BatchAssembly::run_passes() {
  for (std::vector<Item*>& group : group_by_work(batch_.rows)) {
    std::optional<ColumnPass> pass = ColumnPass::run(std::move(group));
    if (!pass) continue;
    for (uint64_t index = 0; const Item* row : pass->rows()) {
      places_[row - batch_.rows.data()] = {static_cast<uint32_t>(passes_.size()), index++};
    }
    passes_.push_back(std::move(*pass));
  }
}

// An entry stays in columns if nothing more is to be done to it, and all passes agree on its
// layout. Where they do not, stacking the rows pads them, or says what is wrong.
void BatchAssembly::select_keys_for_rows() {
  if (batch_.stacking->lists_rows ||
      std::ranges::find(places_, kNoPass, &RowChoice::part) != places_.end()) {
    return by_rows_.add_all();
  }
  Value& model = passes_.front().columns();
  by_rows_ = KeySelection(model);
  for (ColumnPass& pass : passes_) {
    pass.select_for_remaining_steps(by_rows_);
    for (const std::string& key : batch_.stacking->ragged_keys) {
      const Value* column = pass.columns().find(key);
      if (column == nullptr) by_rows_.add_all();
      if (column != nullptr && column->get<Ragged>() == nullptr) by_rows_.add_path(key);
    }
    if (&pass == &passes_.front()) continue;
    if (!align_entries(pass.columns(), model)) return by_rows_.add_all();
    for (size_t i = 0; const Value& entry : entries_of(pass.columns())) {
      if (!have_one_layout(entries_of(model)[i], entry)) by_rows_.add_entry(i);
      ++i;
    }
  }
}

size_t BatchAssembly::evaluate_row(size_t row) noexcept {
  if (row > first_failure_) return 0;
  const Stacking& stacking = *batch_.stacking;
  const bool fixed = stacking.padding.kind == Padding::Kind::kNone &&
                     stacking.ragged_keys.empty() && !stacking.lists_rows;
  Item& item = batch_.rows[row];
  Value& value = values_[row];
  size_t bytes = 0;
  const bool done = attempt(item, [&] {
    const StepCall call = {item, fixed ? &destination_ : nullptr, row};
    const auto [pass, index] = places_[row];
    const bool is_in_columns = pass != kNoPass && !item.get<Value>() && !item.failure();
    value = is_in_columns ? passes_[pass].finish_row(index, by_rows_, call)
                          : apply_steps(take_content(item), call);
    if (!stacking.lists_rows) convert_objects(value);
    if (fixed) destination_.adopt(value, row);
    for (const std::string& key : stacking.ragged_keys) {
      // Only a key that is ragged as a column already can be missing from a selection.
      if (Value* found = by_rows_.is_all() ? &value.at(key) : value.find(key)) mark_varlen(*found);
    }
    bytes = footprint(value);
  });
  size_t first = first_failure_;
  while (!done && row < first && !first_failure_.compare_exchange_weak(first, row)) {
  }
  return bytes;
}

// The entries that were done row by row are left as they are, to be replaced.
Value BatchAssembly::joined_columns() {
  if (passes_.size() == 1) return std::move(passes_.front().columns());
  Value joined = passes_.front().columns();
  std::vector<const Value*> parts(passes_.size());
  for (size_t entry = 0; entry < entries_of(joined).size(); ++entry) {
    if (by_rows_.has_entry(entry)) continue;
    for (size_t i = 0; i < parts.size(); ++i) parts[i] = &entries_of(passes_[i].columns())[entry];
    entries_of(joined)[entry] = gather_rows(parts, places_);
  }
  return joined;
}

Value BatchAssembly::stacked_rows() {
  const std::vector<Value> values = std::move(values_);
  destination_.clear();
  return stack(values, {.padding = &batch_.stacking->padding,
                        .ragged_keys = batch_.stacking->ragged_keys,
                        .place_of = [this](size_t row) { return batch_.rows[row].place(); }});
}

Value BatchAssembly::finish() {
  if (first_failure_ != SIZE_MAX) throw Error(*batch_.rows[first_failure_].failure());
  if (batch_.stacking->lists_rows) return listed(std::move(values_), batch_);
  Value result = by_rows_.is_all() ? Value() : joined_columns();
  if (!by_rows_.is_empty()) result = by_rows_.put_back(std::move(result), stacked_rows());
  passes_.clear();
  if (is_none(result)) {
    throw Error(Code::kInvalidArgument,
                "all the rows of a batch are None; does a callable lack a return? With collate=, "
                "you join the rows yourself",
                batch_.rows.front().place());
  }
  pad_ragged(result, {&batch_.stacking->padding, batch_.stacking->ragged_keys});
  batch_.stacking->padding.values.check_keys(result);
  auto* dict = result.get<Dict>();
  if (!batch_.stacking->adds_valid || (dict == nullptr && !batch_.stacking->needs_dicts))
    return result;
  if (dict == nullptr) {
    Error error(Code::kInvalidArgument,
                "remainder='pad' marks the rows that it adds under the key 'valid', so they must "
                "be dicts; use rename or a map to make them so");
    error.of_machine = true;  // so that `skip_errors` does not drop every batch
    throw Error(error);
  }
  add_valid(*dict, batch_);
  return result;
}

}  // namespace feedline
