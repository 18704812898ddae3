// Equally long columns, whose rows are the elements of `slice_input_producer`.
#pragma once

#include "feedline/engine/item.h"
#include "feedline/formats/tfrecord/record_array.h"

namespace feedline {

// Immutable.
class Column {
 public:
  virtual ~Column() = default;

  virtual uint64_t row_bytes() const = 0;
  virtual Value row(uint64_t number) const = 0;
  // The rows that the items number, stacked.
  virtual Value gather(std::span<const Item> items) const;
  // The file and record that a row lies in, if it does.
  virtual std::optional<Place> place(uint64_t /*number*/) const { return std::nullopt; }
};

using ColumnPtr = std::shared_ptr<const Column>;

// Numbers in memory that `owner` keeps alive, `strides` bytes apart along each axis.
ColumnPtr borrowed_column(DType dtype, const Shape& shape, const Shape& strides, const char* data,
                          std::shared_ptr<void> owner);
// The rows of a string array or a `Ragged`.
ColumnPtr value_column(Value rows);
// Row i is the record `first + i * step`.
ColumnPtr record_column(std::shared_ptr<const RecordArray> records, int64_t first, int64_t step);

class Table final : public Source {
 public:
  // An element is `skeleton` with a row of each column in place of each leaf, in order.
  Table(Value skeleton, std::vector<ColumnPtr> columns, uint64_t size)
      : skeleton_(std::move(skeleton)), columns_(std::move(columns)), size_(size) {}

  uint64_t size() const { return size_; }
  uint64_t row_bytes() const;

  Place place(const Item& item) const override;
  Value load(const Item& item) const override;
  Value load_batch(std::span<const Item> items) const override;

 private:
  template <class Load>
  Value fill(const Load& load) const;

  Value skeleton_;
  std::vector<ColumnPtr> columns_;
  uint64_t size_;
};

}  // namespace feedline
