#include "feedline/stages/table.h"

#include "feedline/base/wait.h"
#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

constexpr size_t kLine = 64;
constexpr size_t kLongestPrefetched = 16 << 10;  // the CPU follows a longer row by itself

void copy_and_prefetch(const char* from, size_t size, char* to, const char* later) {
  size_t at = 0;
  for (; at + kLine <= size; at += kLine) {
    __builtin_prefetch(later + at);
    std::memcpy(to + at, from + at, kLine);
  }
  __builtin_prefetch(later + at);
  std::copy(from + at, from + size, to + at);
}

class BorrowedColumn final : public Column {
 public:
  BorrowedColumn(DType dtype, const Shape& shape, const Shape& strides, const char* data,
                 std::shared_ptr<void> owner)
      : dtype_(dtype),
        row_shape_(shape.without_first()),
        row_strides_(strides.without_first()),
        step_(strides[0]),
        row_bytes_(row_shape_.count() * item_size(dtype)),
        contiguous_(row_strides_ == contiguous_strides(dtype, row_shape_)),
        data_(data),
        owner_(std::move(owner)) {}

  uint64_t row_bytes() const override { return row_bytes_; }

  Value row(uint64_t number) const override {
    Array result(dtype_, row_shape_);
    copy_row(number, result.data());
    return result;
  }

  Value gather(std::span<const Item> items) const override {
    Array result(dtype_, Shape{std::ssize(items)} + row_shape_);
    // Rows lie anywhere, so a later one is asked for, line by line, while this one is copied.
    const size_t ahead = std::clamp<size_t>(4096 / (row_bytes_ + 1), 1, 16);
    for (size_t i = 0; i < items.size(); ++i) {
      const char* later = start_of(items[std::min(i + ahead, items.size() - 1)].record);
      char* to = result.data() + i * row_bytes_;
      if (contiguous_ && row_bytes_ <= kLongestPrefetched) {
        copy_and_prefetch(start_of(items[i].record), row_bytes_, to, later);
      } else {
        copy_row(items[i].record, to);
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

  DType dtype_;
  Shape row_shape_;
  Shape row_strides_;
  int64_t step_;
  size_t row_bytes_;
  bool contiguous_;
  const char* data_;
  std::shared_ptr<void> owner_;
};

class ValueColumn final : public Column {
 public:
  explicit ValueColumn(Value rows)
      : rows_(std::move(rows)),
        row_bytes_(footprint(rows_) / std::max<int64_t>(row_count(rows_), 1)) {}

  uint64_t row_bytes() const override { return row_bytes_; }
  Value row(uint64_t number) const override { return row_of(rows_, static_cast<int64_t>(number)); }

 private:
  Value rows_;
  uint64_t row_bytes_;
};

class RecordColumn final : public Column {
 public:
  RecordColumn(std::shared_ptr<const RecordArray> records, int64_t first, int64_t step)
      : records_(std::move(records)), first_(first), step_(step) {}

  uint64_t row_bytes() const override { return records_->mean_record_bytes(); }
  Value row(uint64_t number) const override { return records_->read(first_ + number * step_); }
  std::optional<Place> place(uint64_t number) const override {
    return records_->place(first_ + number * step_);
  }

 private:
  std::shared_ptr<const RecordArray> records_;
  int64_t first_;
  int64_t step_;
};

}  // namespace

Value Column::gather(std::span<const Item> items) const {
  std::vector<Value> rows;
  rows.reserve(items.size());
  for (const Item& item : items) {
    Interrupt::check();
    rows.push_back(row(item.record));
  }
  return stack(rows);
}

ColumnPtr borrowed_column(DType dtype, const Shape& shape, const Shape& strides, const char* data,
                          std::shared_ptr<void> owner) {
  return std::make_shared<BorrowedColumn>(dtype, shape, strides, data, std::move(owner));
}

ColumnPtr value_column(Value rows) { return std::make_shared<ValueColumn>(std::move(rows)); }

ColumnPtr record_column(std::shared_ptr<const RecordArray> records, int64_t first, int64_t step) {
  return std::make_shared<RecordColumn>(std::move(records), first, step);
}

uint64_t Table::row_bytes() const {
  uint64_t total = 0;
  for (const ColumnPtr& column : columns_) total += column->row_bytes();
  return total;
}

Place Table::place(const Item& item) const {
  for (const ColumnPtr& column : columns_) {
    if (std::optional<Place> place = column->place(item.record)) return *place;
  }
  return {.record = item.record};
}

template <class Load>
Value Table::fill(const Load& load) const {
  Value element = skeleton_;
  auto column = columns_.begin();
  for_each_leaf(element, [&](Value& leaf) { leaf = load(**column++); });
  return element;
}

Value Table::load(const Item& item) const {
  return fill([&item](const Column& column) { return column.row(item.record); });
}

Value Table::load_batch(std::span<const Item> items) const {
  return fill([items](const Column& column) { return column.gather(items); });
}

}  // namespace feedline
