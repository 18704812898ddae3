// Ops that change the type or the layout of an array, each in the file of its name.
#pragma once

#include "feedline/ops/op.h"

namespace feedline {

OpPtr make_cast(DType dtype);
// The length of the first axis, as an int64.
OpPtr make_length();
// `shape` may hold one -1.
OpPtr make_reshape(const Shape& shape);
// `length` rows: the first of the input's, then rows of `fill`, a single number or string.
OpPtr make_pad_or_trim(int64_t length, Array fill);
// [T, ...] to [T, before + 1 + after, ...], repeating the ends.
OpPtr make_window(int64_t before, int64_t after);

template <class Offer>
void list_array_ops(const Offer& offer) {
  offer("cast", make_cast);
  offer("length", make_length);
  offer("reshape", make_reshape);
  offer("pad_or_trim", make_pad_or_trim);
  offer("window", make_window);
}

}  // namespace feedline
