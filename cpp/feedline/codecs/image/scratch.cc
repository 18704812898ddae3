#include "feedline/codecs/image/scratch.h"

#include <bit>

namespace feedline {

Array scratch_array(DType dtype, const Shape& shape) {
  constexpr size_t kLargestRounded = size_t{4} << 20;  // no cache holds a larger one anyway
  const size_t block = kBlockHeader + shape.count() * item_size(dtype);
  const Buffer buffer((block <= kLargestRounded ? std::bit_ceil(block) : block) - kBlockHeader);
  return {dtype, shape, buffer, buffer.data()};
}

}  // namespace feedline
