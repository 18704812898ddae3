// A native function from one value to another.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "feedline/base/random.h"
#include "feedline/value/value.h"

namespace feedline {

struct ImageContext;

// Gives the uninitialised array for the result that will lie at a key path of the element.
using Destination = std::function<Array(std::string_view key, DType, const Shape&)>;

// What an op is told about one application.
struct OpCall {
  // An uninitialised array for the op's result (never for a temporary). For the last op ahead of a
  // batch this is a row of that batch, which saves a copy.
  Array allocate_result(DType dtype, const Shape& shape) const {
    return destination != nullptr ? (*destination)(key, dtype, shape) : Array(dtype, shape);
  }

  // The element's generator. A random op calls `random.split()` exactly once in each application,
  // even when it leaves the value as it is, and other ops never; so the draws do not depend on how
  // ops are fused or spread over maps.
  Random random = {};
  const Destination* destination = nullptr;
  // Where the value lies in its element.
  std::string_view key = {};
  // Only for the ops that include image_context.h. It may be null.
  ImageContext* image = nullptr;
};

// Immutable, and safe on any number of threads. Bad data is an `Error`; callers add its place.
class Op {
 public:
  virtual ~Op() = default;

  // May return a view of `input`, but never writes to it.
  virtual Value apply(const Value& input, OpCall& call) const = 0;

  // Whether it splits the element's generator. Sharding is checked by this.
  virtual bool is_random() const { return false; }

  // Whether it has an `apply_to_column`. Only an op that draws nothing and is cheap should.
  virtual bool takes_columns() const { return false; }

  // What stacking the results of `apply` on each row of `column` would give, in one go; or nothing
  // for a layout that it has no short cut for. Then, and after an error, the caller does the rows
  // one by one, which finds the one at fault.
  virtual std::optional<Value> apply_to_column(const Value& /*column*/) const {
    return std::nullopt;
  }
};

// The header that declares a family's factories also has a `list_` function, which calls
// `offer(name, factory)` for each that the host language is to have.
using OpPtr = std::shared_ptr<const Op>;

}  // namespace feedline
