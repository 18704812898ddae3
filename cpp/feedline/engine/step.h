// One-to-one work on an element, which is put off until a value is needed.
#pragma once

#include "feedline/engine/item.h"
#include "feedline/engine/meter.h"

namespace feedline {

class BatchColumns;

struct StepCall {
  Item& item;  // for its origin and its generator
  // Given to the last step ahead of a batch, which may write straight into this row.
  BatchColumns* columns = nullptr;
  size_t row = 0;
};

// Immutable, and run on any number of workers at once.
class Step {
 public:
  virtual ~Step() = default;

  virtual Value apply(Value input, const StepCall& call) const = 0;

  // As for `Op`: a short cut that may throw for any reason, and takes the rows stacked.
  virtual bool works_on_batches() const { return false; }
  virtual Value apply_to_batch(Value batch) const { return batch; }

  Meter* meter = nullptr;  // set by the stage that owns the step
};

using StepPtr = std::unique_ptr<Step>;

}  // namespace feedline
