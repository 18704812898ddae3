// Reading a serialised TensorProto.
#pragma once

#include "feedline/value/array.h"

namespace feedline {

// A few bytes can declare a huge tensor, by listing fewer values than its shape holds.
inline constexpr size_t kMaxRepeatedTensorBytes = size_t{1} << 30;

// bfloat16, which NumPy lacks, is widened to float32. Strings are views of `message`.
Array decode_tensor_proto(const Bytes& message, size_t most_filled = kMaxRepeatedTensorBytes);

}  // namespace feedline
