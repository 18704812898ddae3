// What `filter`, `unbatch` and `flat_map` share: each replaces an element by any number of others.
#pragma once

#include "feedline/engine/evaluator.h"
#include "feedline/stages/drought_guard.h"

namespace feedline {

// The workers turn each input into its `Children`, and this stage hands those on one by one.
class FlattenStage : public Stage, protected Finisher {
 public:
  State save() const final;
  void restore(const State& state, Driver& driver) final;

 protected:
  // With `renumbers`, each child gets random numbers of its own. Without, there must be at most
  // one.
  FlattenStage(const StageSetup& setup, Stage& input, bool renumbers);

  // Runs on any number of workers at once. `value` was taken from `parent`, which is in `job`.
  virtual Children expand(Value value, const Item& parent, const Job& job) const = 0;

  // For a stage whose children may have `more`. The first is called when the stage begins to hand
  // on `children`, and the second when it needs those that follow.
  virtual void request_more(const Children& /*children*/) {}
  virtual Children await_more(Driver& /*driver*/) { return {}; }

  // A child has the origin of its parent, unless this changes it.
  virtual void name_child(Item& /*child*/, uint64_t /*index*/) const {}

  // Called once if none of the first `inputs` had a child, and those are all or very many.
  virtual void note_barren_start(uint64_t /*inputs*/) {}

  // The bytes that `children` hold together.
  static uint64_t bytes_of(const Children& children);

 private:
  void finish(Item& item, Value value, const Job& job) const final;
  bool next(Item& item, Driver& driver) final;
  bool pull_parent(Driver& driver);
  void begin(Children children);
  // Moves the next child of the current parent to `child`, if there is one.
  bool take_child(Item& child, Driver& driver);

  EvaluatedInput input_;
  const bool renumbers_;
  DroughtGuard drought_;
  Item parent_;
  Children children_;
  size_t next_child_ = 0;  // in `children_`
  uint64_t taken_ = 0;     // of all the parent's children
  // How many inputs have come, until the first child does or a state is restored.
  std::optional<uint64_t> barren_inputs_ = 0;
};

}  // namespace feedline
