// A C-contiguous, aligned array of numbers or strings.
#pragma once

#include <span>

#include "feedline/memory/buffer.h"
#include "feedline/memory/bytes.h"
#include "feedline/value/dtype.h"
#include "feedline/value/shape.h"

namespace feedline {

// Copies and views share the items, so only an array's maker may write to it.
class Array {
 public:
  Array() = default;
  // Numbers are left uninitialised; strings are empty.
  Array(DType dtype, const Shape& shape);
  // `data` must lie inside `owner`, aligned for `dtype`.
  Array(DType dtype, const Shape& shape, Buffer owner, char* data)
      : owner_(std::move(owner)), data_(data), shape_(shape), dtype_(dtype) {}
  static Array zeros(DType dtype, const Shape& shape);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  size_t rank() const { return shape_.rank(); }
  size_t size() const { return shape_.count(); }
  size_t nbytes() const { return size() * item_size(dtype_); }
  const Buffer& owner() const { return owner_; }

  template <class T = char>
  T* data() const {
    return reinterpret_cast<T*>(data_);
  }
  template <class T>
  std::span<T> items() const {
    return {data<T>(), size()};
  }

  // Views. The shape must hold as many items; the rows must exist.
  Array reshaped(const Shape& shape) const { return {dtype_, shape, owner_, data_}; }
  Array rows(int64_t begin, int64_t end) const;
  Array row(int64_t index) const;

  // The same items in a buffer of their own. Strings still share their bytes.
  Array copy() const;

  // Set on the values of a VarLenFeature, which are batched as `Ragged`.
  bool varlen() const { return varlen_; }
  void set_varlen(bool varlen) { varlen_ = varlen; }

  // Set on a number or a list of numbers as Python wrote it, which goes back to a callable as that.
  // No view or result inherits it.
  bool is_literal() const { return is_literal_; }
  void set_literal(bool is_literal) { is_literal_ = is_literal; }

  // Whether its dtype yields to those of other rows, as that of a literal does.
  bool yields() const { return is_literal_ || yields_; }
  void set_yields(bool yields) { yields_ = yields; }

  // For the counts of a NumPy time, a number that tells their unit from others; otherwise 0.
  uint8_t time_unit() const { return time_unit_; }
  void set_time_unit(uint8_t time_unit) { time_unit_ = time_unit; }

 private:
  Buffer owner_;
  char* data_ = nullptr;
  Shape shape_ = {0};
  DType dtype_ = DType::kFloat32;
  bool varlen_ = false;
  bool is_literal_ = false;
  bool yields_ = false;
  uint8_t time_unit_ = 0;
};

// Copies `count` items between ranges that do not overlap.
inline void copy_items(DType dtype, const char* from, char* to, size_t count) {
  if (dtype == DType::kString) {
    std::copy_n(reinterpret_cast<const Bytes*>(from), count, reinterpret_cast<Bytes*>(to));
  } else if (count != 0) {
    std::memcpy(to, from, count * item_size(dtype));
  }
}

// Copies little-endian numbers. Any byte but 0 gives a true bool.
void copy_raw(DType dtype, std::string_view from, char* to);

// `raw` must hold exactly the numbers that the shape needs.
Array array_of_raw(std::string_view raw, DType dtype, const Shape& shape);

// Gathers items that lie `strides` bytes apart along each axis of `shape` into C order at `to`.
void copy_strided(DType dtype, const Shape& shape, const Shape& strides, const char* from,
                  char* to);

// The strides, in bytes, of a C-contiguous array.
Shape contiguous_strides(DType dtype, const Shape& shape);

}  // namespace feedline
