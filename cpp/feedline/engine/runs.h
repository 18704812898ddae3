// Taking several elements through a step in one call.
//
// A step that calls Python pays for the GIL or for a round trip, so its elements travel in runs.
// Those that went along wait in their items, with the steps that remain for them.
#pragma once

#include <span>

#include "feedline/engine/item.h"
#include "feedline/engine/step.h"

namespace feedline {

// Whether such a step is pending for `item`. A batch is a run by itself.
inline bool awaits_run(const Item& item) {
  return item.pending_steps != nullptr && item.pending_steps->first_run_step() &&
         item.failure() == nullptr && item.get<PendingBatch>() == nullptr;
}

// Takes the first of `items` past all such steps, and as many of the others as fit in its runs.
// Failures are left in their items. No item's `held_bytes` grows, since it is no result yet.
void advance_by_runs(std::span<Item> items) noexcept;

}  // namespace feedline
