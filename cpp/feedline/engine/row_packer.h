// Turns evaluated columns back into handles, which a later batch can still take by columns.
#pragma once

#include <deque>
#include <mutex>

#include "feedline/engine/step.h"
#include "feedline/value/row_layout.h"

namespace feedline {

// A packed row is an item whose bytes are in a `RowLayout`, and whose one pending step unpacks
// them. To the stages it is a record like any other. Safe on any number of threads.
class RowPacker {
 public:
  // Makes each of `rows` the packed row of `columns` with its index. Returns false, and changes
  // nothing, if the feed has met too many layouts for that to pay.
  bool pack(const Value& columns, std::span<Item* const> rows);

 private:
  class Unpack final : public Step {
   public:
    explicit Unpack(const Value& columns) : layout(columns), alone(nullptr, *this) {}

    Value apply(Value input, const StepCall& call) const override;
    bool takes_columns() const override { return true; }
    std::optional<Value> apply_to_columns(const Value& columns,
                                          const ColumnCall& call) const override;

    const RowLayout layout;
    const StepList alone;
  };

  const Unpack* step_for(const Value& columns);

  std::mutex mutex_;  // guards `steps_`
  std::deque<Unpack> steps_;
};

}  // namespace feedline
