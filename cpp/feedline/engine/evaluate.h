// Doing the work that is pending for one element.
#pragma once

#include "feedline/engine/step.h"

namespace feedline {

// The content of `item`: loaded if it was still with its source, and assembled if it is a batch. A
// failure is thrown.
Value take_content(Item& item);

// Whether the content of `item` is still with a source that prefers to load many at once.
inline bool awaits_load_of_many(const Item& item) {
  return !item.bytes && !item.payload && item.source->loads_many();
}

// Loads the contents of those of `items`, with one call for each source. If that fails it leaves
// them as they are, so that `take_content` finds the one at fault.
void load_together(std::span<Item> items) noexcept;

// Applies the item's pending steps, from the one numbered `first` up to `end`, to `value`. The
// destination in `call` goes only to the steps whose results no other step touches.
Value apply_steps(Value value, const StepCall& call, size_t first = 0, size_t end = SIZE_MAX);

// The element that `item` stands for.
inline Value value_of(Item& item) { return apply_steps(take_content(item), {item}); }

// Leaves in `item` the exception that is being handled, with the element's place added.
void hold_current_failure(Item& item);

// Runs `work`, unless the feed has been stopped. If either throws, it leaves the failure in `item`
// and returns false.
template <class Work>
bool attempt(Item& item, const Work& work) {
  try {
    Interrupt::check();
    work();
    return true;
  } catch (const std::exception&) {
    hold_current_failure(item);
    return false;
  }
}

}  // namespace feedline
