// Tensors that TFDS stores as one string each: their raw bytes, perhaps compressed.
#pragma once

#include "feedline/value/value.h"

namespace feedline::tfds {

struct TensorBytes {
  DType dtype;
  Shape shape;  // -1 stands for an unknown size
  bool compressed;

  // `strings` is one string, or one for each step. `shapes`, if not null, has the shape of each.
  // Steps that differ in their first axis give a `Ragged`.
  Value decode(const Array& strings, const Array* shapes) const;
};

// `shape` with 0 for each unknown size.
Shape unknown_as_zero(Shape shape);

}  // namespace feedline::tfds
