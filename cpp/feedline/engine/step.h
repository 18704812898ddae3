// One-to-one work on an element, such as parsing or an op, which is put off until it is needed.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "feedline/codecs/record_parser.h"
#include "feedline/engine/item.h"
#include "feedline/engine/meter.h"

namespace feedline {

class BatchColumns;

// What a step is told about one application.
struct StepCall {
  Item& item;  // for its origin and its generator
  // Set if the result goes into a batch unchanged, so that the step may write it there at `row`.
  BatchColumns* destination = nullptr;
  size_t row = 0;
};

// What a step is told about one application to columns.
struct ColumnCall {
  std::span<Item* const> rows;  // for their origins
  RowFailures& failures;
};

// Immutable once its stage has been made, and run on any number of workers at once.
class Step {
 public:
  virtual ~Step() = default;

  // Bad data is thrown as an `Error`, to which the caller adds the element's place.
  virtual Value apply(Value input, const StepCall& call) const = 0;

  // Whether it has an `apply_to_columns`.
  virtual bool takes_columns() const { return false; }

  // Given rows that are stacked, gives what stacking the results of `apply` would. It may list bad
  // rows in the call, and leave them with any content. It may also decline, by giving nothing or
  // by throwing; the rows then go through `apply`.
  virtual std::optional<Value> apply_to_columns(const Value& /*columns*/,
                                                const ColumnCall& /*call*/) const {
    return std::nullopt;
  }

  // Whether each call costs so much that elements should come in runs; see runs.h.
  virtual bool takes_runs() const { return false; }
  // How many elements the next run should have at most.
  virtual size_t run_length() const { return 1; }
  // Each item of `run` holds a value. It replaces those of the first few, and of at least one, with
  // their results or failures, and returns how many. What it throws is a failure of all.
  virtual size_t apply_to_run(std::span<Item* const> /*run*/) const { return 0; }

  // The key paths of all that it reads and writes. None stands for the whole element. If there are
  // some, `apply` may be given an element that lacks its other keys.
  virtual std::span<const std::string> keys() const { return {}; }

  // A meter for each op or callable in it. The first gets the time of all.
  std::vector<Meter*> meters;

  // Steps with the same number do the same work, so one of them can take the rows of all. The
  // branches of a `mix` often have such twins.
  uint64_t work_id = reinterpret_cast<uintptr_t>(this);
};

using StepPtr = std::shared_ptr<Step>;

// The steps that are pending for an element, in order. Immutable, and shared by all the elements
// that took the same way through the stages. The stage that added the last step owns it.
class StepList {
 public:
  // The steps of `earlier`, which may be null, and then `last`.
  StepList(const StepList* earlier, const Step& last);

  // The steps of one and then those of the other. Either may be null. `earlier` owns the result.
  static const StepList* joined(const StepList* earlier, const StepList* later);

  static std::span<const Step* const> of(const Item& item) {
    return item.pending_steps != nullptr ? item.pending_steps->steps_
                                         : std::span<const Step* const>();
  }

  // Equal for items whose steps do the same work on columns, and touch the same keys in rows.
  static uint64_t work_hash(const Item& item) {
    return item.pending_steps != nullptr ? item.pending_steps->work_hash_ : 0;
  }

  // Whether no later step touches what the step `index` gives.
  bool is_final(size_t index) const { return is_final_[index]; }

  // The index of the first step that takes runs, if there is one.
  std::optional<size_t> first_run_step() const { return first_run_step_; }
  // The steps from `index` on, or null for none. Only a list with such a step knows them.
  const StepList* from(size_t index) const {
    return index == 0 ? this : rest_ ? rest_->from(index - 1) : nullptr;
  }

 private:
  StepList(std::vector<const Step*> steps, bool knows_rest);

  std::vector<const Step*> steps_;
  std::vector<bool> is_final_;
  uint64_t work_hash_ = 0;
  std::optional<size_t> first_run_step_;
  std::unique_ptr<const StepList> rest_;  // all steps but the first
  mutable std::mutex mutex_;              // guards `joined_`
  mutable std::map<const StepList*, std::unique_ptr<const StepList>> joined_;
};

// Whether one key path may lead into the value at the other. The empty path holds all others.
bool paths_overlap(std::string_view a, std::string_view b);

}  // namespace feedline
