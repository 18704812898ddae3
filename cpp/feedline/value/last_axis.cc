#include "feedline/value/last_axis.h"

#include <algorithm>

#include "feedline/value/cast.h"

namespace feedline {
namespace {

bool is_unsigned(DType dtype) { return dtype >= DType::kUint8 && dtype <= DType::kUint64; }

// In blocks of rows, so that what is written stays in the cache until all arrays have had a turn.
template <class T>
void interleave(std::span<const Array> arrays, T* to) {
  constexpr size_t kBlock = 64;
  const size_t count = arrays.front().size();
  for (size_t first = 0; first < count; first += kBlock) {
    const size_t end = std::min(first + kBlock, count);
    for (size_t column = 0; column < arrays.size(); ++column) {
      const T* from = arrays[column].data<T>();
      for (size_t row = first; row < end; ++row) to[row * arrays.size() + column] = from[row];
    }
  }
}

}  // namespace

DType promoted(DType a, DType b) {
  if (a == b) return a;
  if (a == DType::kString || b == DType::kString) reject("cannot stack text with numbers");
  if (is_complex(a) || is_complex(b)) return DType::kComplex128;
  if (a == DType::kBool || b == DType::kBool) return a == DType::kBool ? b : a;
  const bool are_floats = is_float(a) || is_float(b);
  // A float needs twice the bytes of an integer to hold it, and a signed integer of an unsigned
  // one.
  const auto size_for = [&](DType own, DType other) {
    const bool doubles = are_floats ? !is_float(own) : is_unsigned(own) && !is_unsigned(other);
    return item_size(own) * (doubles ? 2 : 1);
  };
  size_t size = std::max(size_for(a, b), size_for(b, a));
  if (a == DType::kBFloat16 || b == DType::kBFloat16) size = std::max<size_t>(size, 4);
  const char kind = are_floats ? 'f' : is_unsigned(a) && is_unsigned(b) ? 'u' : 'i';
  return dtype_of_kind(kind, size).value_or(DType::kFloat64);
}

Array promoted(const Array& array, DType dtype) {
  if (array.dtype() == dtype) return array;
  Array result = cast(array, dtype);
  if (is_integer(array.dtype()) && item_size(array.dtype()) == 8 && is_float(dtype)) {
    const Array back = cast(result, array.dtype());
    if (!std::ranges::equal(array.items<uint64_t>(), back.items<uint64_t>()))
      reject("an integer would be rounded beside floats; Cast it first, if that is meant");
  }
  return result;
}

Array stack_last(std::span<const Array> arrays) {
  const Array& model = arrays.front();
  Array result(model.dtype(), model.shape() + Shape{std::ssize(arrays)});
  // clang-format off
  switch (item_size(model.dtype())) {
    case 1: interleave(arrays, result.data<uint8_t>()); break;
    case 2: interleave(arrays, result.data<uint16_t>()); break;
    case 4: interleave(arrays, result.data<uint32_t>()); break;
    case 8: interleave(arrays, result.data<uint64_t>()); break;
    case 16: interleave(arrays, result.data<std::array<uint64_t, 2>>()); break;
    default: interleave(arrays, result.data<Bytes>());
  }
  // clang-format on
  return result;
}

}  // namespace feedline
