// A native function from one value to another.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedline/base/random.h"
#include "feedline/codecs/image/pixels.h"
#include "feedline/value/value.h"

namespace feedline {

// What an op is told about one application.
struct OpCall {
  // An uninitialised array for the op's result (never for a temporary). For the last op ahead of a
  // batch this is a row of that batch, which saves a copy.
  Array allocate_result(DType dtype, const Shape& shape) const {
    return destination != nullptr ? (*destination)(dtype, shape) : Array(dtype, shape);
  }

  // The element's generator. A random op calls `random.split()` exactly once in each application,
  // even when it spares a mask, and other ops never; so the draws do not depend on how ops are
  // fused or spread over maps.
  Random random;
  // The value is a mask: decode it as stored, sample it nearest, and leave its "colours" alone.
  bool is_mask = false;
  const std::function<Array(DType, const Shape&)>* destination = nullptr;
  // Set by the first crop. Crops of an image and its mask agree only if this does.
  std::optional<Size> cropped_from = std::nullopt;
};

// Immutable, and safe on any number of threads. Bad data is an `Error`; callers add its place.
class Op {
 public:
  virtual ~Op() = default;

  // May return a view of `input`, but never writes to it.
  virtual Value apply(const Value& input, OpCall& call) const = 0;

  // Whether `apply_to_batch` is worth trying: the op draws nothing and is cheap for each row.
  virtual bool works_on_batches() const { return false; }

  // What stacking the results of `apply` on each row of `batch` would give, in one go. It may throw
  // for any reason; the rows are then done one by one, which finds the one at fault.
  virtual Array apply_to_batch(const Array& /*batch*/) const { reject("not a batch op"); }
};

using OpPtr = std::shared_ptr<const Op>;

}  // namespace feedline
