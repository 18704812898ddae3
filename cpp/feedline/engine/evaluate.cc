#include "feedline/engine/evaluate.h"

#include <map>

#include "feedline/engine/batch_assembly.h"
#include "feedline/engine/runs.h"

namespace feedline {

Value take_content(Item& item) {
  if (const Error* failure = item.failure()) throw Error(*failure);
  if (auto* batch = item.get<PendingBatch>()) {
    BatchAssembly assembly(*batch);
    if (assembly.rows_left() > 0) load_together(batch->rows);
    for (size_t row = 0; row < assembly.rows_left(); ++row) {
      advance_by_runs(std::span(batch->rows).subspan(row));
      assembly.evaluate_row(row);
    }
    return assembly.finish();
  }
  if (auto* zipped = item.get<Zipped>()) {
    std::vector<Value> values;
    for (Item& part : zipped->parts) {
      if (!attempt(part, [&] { values.push_back(value_of(part)); })) throw Error(*part.failure());
    }
    return zipped->join(std::move(values));
  }
  return item.bytes || item.payload ? item.take_value() : item.source->load(item);
}

void load_together(std::span<Item> items) noexcept {
  try {
    std::map<const Source*, std::vector<Item*>> waiting;
    for (Item& item : items) {
      if (awaits_load_of_many(item)) waiting[item.source.get()].push_back(&item);
    }
    for (const auto& [source, rows] : waiting) {
      Interrupt::check();
      std::vector<uint64_t> numbers;
      for (const Item* row : rows) numbers.push_back(row->record);
      std::vector<Value> values = source->load_many(numbers);
      for (size_t i = 0; i < rows.size(); ++i) {
        rows[i]->payload = std::make_unique<Payload>(Payload{std::move(values[i])});
        rows[i]->approx_bytes = 0;  // it is counted as a result, in a moment
      }
    }
  } catch (const std::exception&) {
    return;
  }
}

Value apply_steps(Value value, const StepCall& call, size_t first, size_t end) {
  const std::span<const Step* const> steps = StepList::of(call.item);
  for (size_t i = first; i < std::min(end, steps.size()); ++i) {
    const Step& step = *steps[i];
    std::optional<Working> working;
    if (!step.meters.empty()) working.emplace(*step.meters.front());
    const bool is_final = call.destination != nullptr && call.item.pending_steps->is_final(i);
    value = step.apply(std::move(value), is_final ? call : StepCall{call.item});
    for (Meter* meter : step.meters) {
      meter->worked_on.add(1);
      meter->row_by_row.add(1);
    }
  }
  return value;
}

void hold_current_failure(Item& item) {
  if (item.failure() != nullptr) return;  // it is that one, and has its place
  Error error = Error::current();
  error.locate(item.place());
  // A batch that fails counts against the source and the epoch of the row at fault.
  if (const auto* batch = item.get<PendingBatch>()) {
    const auto failed = std::ranges::find_if(batch->rows, &Item::failure);
    const Item& row = failed != batch->rows.end() ? *failed : batch->rows.back();
    if (error.cause && !error.place.record) {
      error.locate(batch->rows.front().place());
      error.add_remark(concat("That is the first of the ", batch->rows.size(), " rows of a batch"));
    }
    item.source = row.source;
    item.epoch = row.epoch;
  }
  item.hold_failure(std::move(error));
}

}  // namespace feedline
