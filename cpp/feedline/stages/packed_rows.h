// What both ways of packing share: sequences as they come, and rows that the workers put together.
#pragma once

#include <atomic>
#include <memory>

#include "feedline/engine/evaluator.h"
#include "feedline/stages/stages.h"

namespace feedline {

// One input of a pack stage.
struct Sequence {
  Item origin;                // it has no content
  std::vector<Value> arrays;  // one for each key, of the same length
  int64_t length = 0;
  Position before;
};

// The stretches of sequences that will be one row. They are views, unless that would keep far more
// alive than the row needs.
class PendingRow {
 public:
  int64_t filled() const { return filled_; }
  uint64_t bytes() const { return bytes_; }

 private:
  friend class Packer;

  Item item_;
  Tuple pieces_;  // an array for each key of each stretch
  int64_t filled_ = 0;
  uint64_t bytes_ = 0;
};

// For the ordering thread of a pack stage.
class Packer final : Finisher, Step {
 public:
  // `setup` must outlive it.
  Packer(const StageSetup& setup, Stage& input, const PackOptions& options);

  EvaluatedInput& input() { return input_; }
  const EvaluatedInput& input() const { return input_; }

  // False at the end. If the input failed, that is left in `sequence.origin`.
  bool pull(Sequence& sequence, Driver& driver);
  // Adds `count` values from `begin` on. Rejects another dtype or shape than the row has.
  void append(PendingRow& row, const Sequence& sequence, int64_t begin, int64_t count) const;
  // The item of a row that is not empty, with the step that joins and pads it pending.
  Item to_item(PendingRow row) const;

 private:
  // On the workers: the first leaves an input only its sequences, and the second joins a row.
  void finish(Item& item, Value value, const Job& job) const override;
  Value apply(Value pieces, const StepCall& call) const override;
  void warn_of_dropped_keys(const Value& element, int64_t length) const;

  const StageSetup& setup_;
  const PackOptions options_;
  const Keys row_keys_;
  const StepList joining_;
  EvaluatedInput input_;
  mutable std::atomic<bool> has_warned_ = false;
};

}  // namespace feedline
