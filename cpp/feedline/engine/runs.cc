#include "feedline/engine/runs.h"

#include <algorithm>
#include <vector>

#include "feedline/engine/evaluate.h"
#include "feedline/engine/meter.h"
#include "feedline/value/footprint.h"

namespace feedline {
namespace {

// A run takes no further element once its inputs are this large.
constexpr uint64_t kMostRunInput = 1 << 20;
// After a `mix` the elements of one step lie apart. So many are looked at for each that is wanted.
constexpr size_t kLookedAtForEach = 8;

const Step* run_step_of(const Item& item) {
  return awaits_run(item) ? StepList::of(item)[*item.pending_steps->first_run_step()] : nullptr;
}

void advance_to_run_step(Item& item) {
  const size_t index = *item.pending_steps->first_run_step();
  if (index == 0 && item.get<Value>() != nullptr) return;
  item.set_approx_bytes(item.held_bytes());
  Value value = apply_steps(take_content(item), {item}, 0, index);
  item.payload = std::make_unique<Payload>(Payload{std::move(value)});
  item.pending_steps = item.pending_steps->from(index);
}

std::vector<Item*> gather_run(const Step& step, std::span<Item> items) {
  const size_t length = step.run_length();
  std::vector<Item*> run;
  uint64_t bytes = 0;
  for (Item& item : items.first(std::min(items.size(), kLookedAtForEach * length))) {
    if (run_step_of(item) != &step || (&item != items.data() && awaits_load_of_many(item)))
      continue;
    if (!attempt(item, [&] { advance_to_run_step(item); })) continue;
    run.push_back(&item);
    bytes += footprint(*item.get<Value>());
    if (run.size() == length || bytes >= kMostRunInput) break;
  }
  return run;
}

}  // namespace

void advance_by_runs(std::span<Item> items) noexcept {
  while (const Step* step = run_step_of(items.front())) {
    std::vector<Item*> run;
    try {
      run = gather_run(*step, items);
      if (run.empty()) continue;
      const Working working(*step->meters.front());
      run.resize(step->apply_to_run(run));
    } catch (const std::exception&) {
      hold_current_failure(items.front());
      for (Item* item : run) hold_current_failure(*item);
    }
    for (Item* item : run) {
      if (item->failure() == nullptr) item->pending_steps = item->pending_steps->from(1);
    }
    for (Meter* meter : step->meters) {
      meter->worked_on.add(run.size());
      meter->row_by_row.add(run.size());
    }
  }
}

}  // namespace feedline
