#include "feedline/image/scratch.h"

#include <array>
#include <bit>

namespace feedline {

Array scratch_array(DType dtype, const Shape& shape) {
  constexpr size_t kLargestKept = size_t{4} << 20;
  thread_local std::array<Buffer, 5> kept;

  const size_t bytes = shape.count() * item_size(dtype);
  if (bytes > kLargestKept) return {dtype, shape};
  for (Buffer& buffer : kept) {
    if (buffer && !buffer.unique()) continue;
    if (!buffer || buffer.size() < bytes) buffer = Buffer(std::bit_ceil(bytes));
    return {dtype, shape, buffer, buffer.data()};
  }
  return {dtype, shape};
}

}  // namespace feedline
