// The dimensions of an array, held inline so that making a value allocates nothing for them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

namespace feedline {

class Shape {
 public:
  static constexpr size_t kMaxRank = 8;

  Shape() = default;
  Shape(std::initializer_list<int64_t> dims) : Shape(std::span(dims.begin(), dims.size())) {}
  explicit Shape(std::span<const int64_t> dims) {
    for (const int64_t dim : dims) push_back(dim);
  }

  size_t rank() const { return rank_; }
  int64_t operator[](size_t axis) const { return dims_[axis]; }
  int64_t& operator[](size_t axis) { return dims_[axis]; }
  const int64_t* begin() const { return dims_.data(); }
  const int64_t* end() const { return dims_.data() + rank_; }

  void push_back(int64_t dim) {
    if (rank_ == kMaxRank) refuse_rank();
    dims_[rank_++] = dim;
  }

  // The product of the dimensions. Throws if one is negative or no machine could hold that many.
  size_t count() const {
    constexpr uint64_t kMost = uint64_t{1} << 56;
    uint64_t product = 1;
    bool empty = false;
    for (const int64_t dim : *this) {
      empty |= dim == 0;
      if (dim < 0 || __builtin_mul_overflow(product, std::max<int64_t>(dim, 1), &product) ||
          product > kMost) {
        refuse_count();
      }
    }
    return empty ? 0 : product;
  }

  Shape first(size_t axes) const { return Shape(std::span(begin(), axes)); }
  Shape without_first(size_t axes = 1) const { return Shape(std::span(begin() + axes, end())); }

  // Fills in the one dimension that is -1, if any, so that the shape holds `items`; or rejects.
  Shape resolved(size_t items) const;

  // Joins the axes of both.
  friend Shape operator+(Shape front, const Shape& back) {
    for (const int64_t dim : back) front.push_back(dim);
    return front;
  }
  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (size_t axis = 0; axis < a.rank_; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }

 private:
  [[noreturn]] static void refuse_rank();
  [[noreturn]] void refuse_count() const;

  std::array<int64_t, kMaxRank> dims_ = {};
  uint8_t rank_ = 0;
};

// As Python prints it: "(2, 3)", "(2,)", "()".
std::string to_string(const Shape& shape);

}  // namespace feedline
