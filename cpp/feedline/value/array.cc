#include "feedline/value/array.h"

namespace feedline {
namespace {

template <class T>
void gather(const char* from, int64_t stride, char* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) store(to + i * sizeof(T), load<T>(from + i * stride));
}

void copy_line(DType dtype, const char* from, int64_t stride, char* to, int64_t count) {
  const size_t size = item_size(dtype);
  if (stride == static_cast<int64_t>(size)) return copy_items(dtype, from, to, count);
  // clang-format off
  switch (size) {
    case 1: return gather<uint8_t>(from, stride, to, count);
    case 2: return gather<uint16_t>(from, stride, to, count);
    case 4: return gather<uint32_t>(from, stride, to, count);
    case 8: return gather<uint64_t>(from, stride, to, count);
    default: for (int64_t i = 0; i < count; ++i) copy_items(dtype, from + i * stride, to + i * size, 1);
  }
  // clang-format on
}

// Returns the end of what it wrote.
char* copy_axes(DType dtype, const Shape& shape, const Shape& strides, size_t axis,
                const char* from, char* to) {
  if (axis + 1 == shape.rank()) {
    copy_line(dtype, from, strides[axis], to, shape[axis]);
    return to + shape[axis] * item_size(dtype);
  }
  for (int64_t i = 0; i < shape[axis]; ++i) {
    to = copy_axes(dtype, shape, strides, axis + 1, from + i * strides[axis], to);
  }
  return to;
}

}  // namespace

Array::Array(DType dtype, const Shape& shape)
    : owner_(dtype == DType::kString ? Buffer::of_strings(shape.count())
                                     : Buffer(shape.count() * item_size(dtype))),
      data_(owner_.data()),
      shape_(shape),
      dtype_(dtype) {}

Array Array::zeros(DType dtype, const Shape& shape) {
  Array array(dtype, shape);
  if (dtype != DType::kString) std::fill_n(array.data(), array.nbytes(), 0);
  return array;
}

Array Array::rows(int64_t begin, int64_t end) const {
  Shape shape = shape_;
  shape[0] = 1;
  char* start = data_ + begin * shape.count() * item_size(dtype_);
  shape[0] = end - begin;
  return {dtype_, shape, owner_, start};
}

Array Array::row(int64_t index) const {
  const Shape shape = shape_.without_first();
  return {dtype_, shape, owner_, data_ + index * shape.count() * item_size(dtype_)};
}

Array Array::copy() const {
  Array result(dtype_, shape_);
  copy_items(dtype_, data_, result.data_, size());
  result.varlen_ = varlen_;
  result.is_literal_ = is_literal_;
  result.yields_ = yields_;
  return result;
}

void copy_raw(DType dtype, std::string_view from, char* to) {
  if (dtype == DType::kBool) {
    std::transform(from.begin(), from.end(), to, [](char byte) { return byte != 0; });
  } else {
    std::copy(from.begin(), from.end(), to);
  }
}

Array array_of_raw(std::string_view raw, DType dtype, const Shape& shape) {
  Array array(dtype, shape);
  copy_raw(dtype, raw, array.data());
  return array;
}

void copy_strided(DType dtype, const Shape& shape, const Shape& strides, const char* from,
                  char* to) {
  if (shape.count() == 0) return;
  // Axes that continue one another become one, so that the innermost line is as long as can be.
  Shape merged_shape = {1};
  Shape merged_strides = {static_cast<int64_t>(item_size(dtype))};
  for (size_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    const size_t last = merged_shape.rank() - 1;
    if (merged_shape[last] == 1 || merged_strides[last] == strides[axis] * shape[axis]) {
      merged_shape[last] *= shape[axis];
      merged_strides[last] = strides[axis];
    } else {
      merged_shape.push_back(shape[axis]);
      merged_strides.push_back(strides[axis]);
    }
  }
  copy_axes(dtype, merged_shape, merged_strides, 0, from, to);
}

Shape contiguous_strides(DType dtype, const Shape& shape) {
  Shape strides = shape;
  auto stride = static_cast<int64_t>(item_size(dtype));
  for (size_t axis = shape.rank(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

}  // namespace feedline
