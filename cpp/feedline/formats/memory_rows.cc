// Row sets of arrays in memory.
#include "feedline/formats/row_set.h"
#include "feedline/memory/prefetch.h"
#include "feedline/value/footprint.h"
#include "feedline/value/gather.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

class BorrowedRows final : public RowSet {
 public:
  BorrowedRows(DType dtype, const Shape& shape, const Shape& strides, const char* data,
               std::shared_ptr<void> owner)
      : size_(shape[0]),
        dtype_(dtype),
        row_shape_(shape.without_first()),
        row_strides_(strides.without_first()),
        step_(strides[0]),
        row_bytes_(row_shape_.count() * item_size(dtype)),
        contiguous_(row_strides_ == contiguous_strides(dtype, row_shape_)),
        data_(data),
        owner_(std::move(owner)) {}

  uint64_t size() const override { return size_; }
  uint64_t approx_row_bytes() const override { return row_bytes_; }

  Value row(uint64_t number) const override {
    Array result(dtype_, row_shape_);
    copy_row(number, result.data());
    return result;
  }

  std::optional<Value> gather(std::span<const uint64_t> numbers) const override {
    Array result(dtype_, Shape{std::ssize(numbers)} + row_shape_);
    // Rows lie anywhere, so a later one is asked for, line by line, while this one is copied.
    const size_t ahead = rows_to_prefetch(row_bytes_);
    for (size_t i = 0; i < numbers.size(); ++i) {
      const char* later = start_of(numbers[std::min(i + ahead, numbers.size() - 1)]);
      char* to = result.data() + i * row_bytes_;
      if (contiguous_) {
        copy_and_prefetch(start_of(numbers[i]), row_bytes_, to, later);
      } else {
        copy_row(numbers[i], to);
      }
    }
    return result;
  }

 private:
  const char* start_of(uint64_t number) const {
    return data_ + static_cast<int64_t>(number) * step_;
  }

  void copy_row(uint64_t number, char* to) const {
    if (contiguous_) {
      std::copy_n(start_of(number), row_bytes_, to);
    } else {
      copy_strided(dtype_, row_shape_, row_strides_, start_of(number), to);
    }
  }

  uint64_t size_;
  DType dtype_;
  Shape row_shape_;
  Shape row_strides_;
  int64_t step_;
  size_t row_bytes_;
  bool contiguous_;
  const char* data_;
  std::shared_ptr<void> owner_;
};

class ValueRows final : public RowSet {
 public:
  explicit ValueRows(Value rows)
      : rows_(std::move(rows)),
        size_(row_count(rows_)),
        row_bytes_(footprint(rows_) / std::max<uint64_t>(size_, 1)) {}

  uint64_t size() const override { return size_; }
  uint64_t approx_row_bytes() const override { return row_bytes_; }
  Value row(uint64_t number) const override { return row_of(rows_, static_cast<int64_t>(number)); }
  std::optional<Value> gather(std::span<const uint64_t> numbers) const override {
    return gather_rows(rows_, numbers);
  }

 private:
  Value rows_;
  uint64_t size_;
  uint64_t row_bytes_;
};

}  // namespace

RowSetPtr borrowed_rows(DType dtype, const Shape& shape, const Shape& strides, const char* data,
                        std::shared_ptr<void> owner) {
  return std::make_shared<BorrowedRows>(dtype, shape, strides, data, std::move(owner));
}

RowSetPtr value_rows(Value rows) { return std::make_shared<ValueRows>(std::move(rows)); }

}  // namespace feedline
