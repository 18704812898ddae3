// One-to-one work on an element, such as parsing or an op, which is put off until it is needed.
#pragma once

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

// Immutable once its stage has been made, and run on any number of workers at once.
class Step {
 public:
  virtual ~Step() = default;

  // Bad data is thrown as an `Error`, to which the caller adds the element's place.
  virtual Value apply(Value input, const StepCall& call) const = 0;

  // Whether it has an `apply_to_columns`.
  virtual bool takes_columns() const { return false; }

  // Given rows that are stacked, gives what stacking the results of `apply` would. It may list bad
  // rows in `failures`, and leave them with any content. It may also decline, by giving nothing or
  // by throwing; the rows then go through `apply`.
  virtual std::optional<Value> apply_to_columns(const Value& /*columns*/,
                                                RowFailures& /*failures*/) const {
    return std::nullopt;
  }

  // The key paths of all that it reads and writes. None stands for the whole element. If there are
  // some, `apply` may be given an element that lacks its other keys.
  virtual std::span<const std::string> keys() const { return {}; }

  // A meter for each op or callable in it. The first gets the time of all.
  std::vector<Meter*> meters;

  // Steps with the same number do the same work, so one of them can take the rows of all. The
  // branches of a `mix` often have such twins.
  uint64_t work_id = reinterpret_cast<uintptr_t>(this);
};

using StepPtr = std::unique_ptr<Step>;

// The steps that are pending for an element, in order. Immutable, and shared by all the elements
// that took the same way through the stages. The stage that added the last step owns it.
class StepList {
 public:
  // The steps of `earlier`, which may be null, and then `last`.
  StepList(const StepList* earlier, const Step& last);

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

 private:
  std::vector<const Step*> steps_;
  std::vector<bool> is_final_;
  uint64_t work_hash_;
};

// Whether one key path may lead into the value at the other. The empty path holds all others.
bool paths_overlap(std::string_view a, std::string_view b);

}  // namespace feedline
