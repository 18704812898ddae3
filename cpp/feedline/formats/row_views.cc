// Row sets that are made of other row sets.
#include <algorithm>

#include "feedline/formats/row_set.h"
#include "feedline/io/early_reads.h"

namespace feedline {
namespace {

// Row i is row `inner(i)` of another set.
template <class Inner>
class RenumberedRows final : public RowSet {
 public:
  RenumberedRows(RowSetPtr rows, uint64_t count, Inner inner)
      : rows_(std::move(rows)), count_(count), inner_(std::move(inner)) {}

  uint64_t size() const override { return count_; }
  uint64_t approx_row_bytes() const override { return rows_->approx_row_bytes(); }
  Value row(uint64_t number) const override { return rows_->row(inner_(number)); }
  std::optional<Place> place(uint64_t number) const override {
    return rows_->place(inner_(number)).value_or(Place{.record = inner_(number)});
  }

  std::optional<Value> gather(std::span<const uint64_t> numbers) const override {
    return rows_->gather(inner_numbers(numbers));
  }

  bool reads_many() const override { return rows_->reads_many(); }
  std::vector<Value> rows(std::span<const uint64_t> numbers) const override {
    return rows_->rows(inner_numbers(numbers));
  }

  bool is_remote() const override { return rows_->is_remote(); }
  void read_early(std::span<const uint64_t> numbers, EarlyReads& reads) const override {
    rows_->read_early(inner_numbers(numbers), reads);
  }

 private:
  std::vector<uint64_t> inner_numbers(std::span<const uint64_t> numbers) const {
    std::vector<uint64_t> inners(numbers.begin(), numbers.end());
    for (uint64_t& number : inners) number = inner_(number);
    return inners;
  }

  RowSetPtr rows_;
  uint64_t count_;
  Inner inner_;
};

template <class Inner>
RowSetPtr renumbered(RowSetPtr rows, uint64_t count, Inner inner) {
  return std::make_shared<RenumberedRows<Inner>>(std::move(rows), count, std::move(inner));
}

class ZippedRows final : public RowSet {
 public:
  ZippedRows(Value skeleton, std::vector<RowSetPtr> columns)
      : skeleton_(std::move(skeleton)), columns_(std::move(columns)) {}

  uint64_t size() const override { return columns_.front()->size(); }

  uint64_t approx_row_bytes() const override {
    uint64_t total = 0;
    for (const RowSetPtr& column : columns_) total += column->approx_row_bytes();
    return total;
  }

  Value row(uint64_t number) const override {
    Value element = skeleton_;
    auto column = columns_.begin();
    for_each_leaf(element, [&](Value& leaf) { leaf = (*column++)->row(number); });
    return element;
  }

  std::optional<Value> gather(std::span<const uint64_t> numbers) const override {
    std::vector<Value> gathered;
    for (const RowSetPtr& column : columns_) {
      std::optional<Value> rows = column->gather(numbers);
      if (!rows) return std::nullopt;
      gathered.push_back(std::move(*rows));
    }
    Value batch = skeleton_;
    auto rows = gathered.begin();
    for_each_leaf(batch, [&](Value& leaf) { leaf = std::move(*rows++); });
    return batch;
  }

  bool reads_many() const override { return std::ranges::any_of(columns_, &RowSet::reads_many); }

  std::vector<Value> rows(std::span<const uint64_t> numbers) const override {
    std::vector<std::vector<Value>> read;
    read.reserve(columns_.size());
    for (const RowSetPtr& column : columns_) read.push_back(column->rows(numbers));
    std::vector<Value> elements(numbers.size(), skeleton_);
    for (size_t i = 0; i < elements.size(); ++i) {
      auto column = read.begin();
      for_each_leaf(elements[i], [&](Value& leaf) { leaf = std::move((*column++)[i]); });
    }
    return elements;
  }

  bool is_remote() const override { return std::ranges::any_of(columns_, &RowSet::is_remote); }
  void read_early(std::span<const uint64_t> numbers, EarlyReads& reads) const override {
    for (const RowSetPtr& column : columns_) column->read_early(numbers, reads);
  }

  std::optional<Place> place(uint64_t number) const override {
    std::optional<Place> first;
    for (const RowSetPtr& column : columns_) {
      std::optional<Place> place = column->place(number);
      if (place && place->path) return place;
      if (!first) first = std::move(place);
    }
    return first;
  }

 private:
  Value skeleton_;
  std::vector<RowSetPtr> columns_;
};

class EarlyBlocks final : public RowSet {
 public:
  EarlyBlocks(RowSetPtr numbers, std::vector<RowSetPtr> columns, uint64_t block)
      : numbers_(std::move(numbers)), columns_(std::move(columns)), block_(block) {
    for (const RowSetPtr& column : columns_) block_bytes_ += block * column->approx_row_bytes();
  }

  uint64_t size() const override { return numbers_->size(); }
  uint64_t approx_row_bytes() const override { return numbers_->approx_row_bytes(); }
  Value row(uint64_t number) const override { return numbers_->row(number); }

  bool is_remote() const override { return true; }
  uint64_t approx_remote_bytes() const override { return block_bytes_; }

  void read_early(std::span<const uint64_t> blocks, EarlyReads& reads) const override {
    std::vector<uint64_t> rows;
    for (const uint64_t block : blocks) {
      const uint64_t end = std::min((block + 1) * block_, columns_.front()->size());
      for (uint64_t row = block * block_; row < end; ++row) rows.push_back(row);
    }
    reads.expect_blocks(block_bytes_);
    for (const RowSetPtr& column : columns_) column->read_early(rows, reads);
    reads.expect_blocks(0);
  }

 private:
  RowSetPtr numbers_;
  std::vector<RowSetPtr> columns_;
  uint64_t block_;
  uint64_t block_bytes_ = 0;
};

}  // namespace

RowSetPtr with_early_blocks(RowSetPtr numbers, std::vector<RowSetPtr> columns, uint64_t block) {
  std::erase_if(columns, [](const RowSetPtr& column) { return !column->is_remote(); });
  if (columns.empty()) return numbers;
  return std::make_shared<EarlyBlocks>(std::move(numbers), std::move(columns), block);
}

RowSetPtr strided_rows(RowSetPtr rows, int64_t first, int64_t step, uint64_t count) {
  return renumbered(std::move(rows), count, [=](uint64_t i) { return first + i * step; });
}

RowSetPtr chosen_rows(RowSetPtr rows, std::span<const int64_t> numbers,
                      std::shared_ptr<void> owner) {
  const auto exists = [size = rows->size()](uint64_t number) { return number < size; };
  if (!std::ranges::all_of(numbers, exists)) {
    reject("the numbers of rows must be from 0 to below ", rows->size());
  }
  return renumbered(
      std::move(rows), numbers.size(),
      [numbers, owner = std::move(owner)](uint64_t i) -> uint64_t { return numbers[i]; });
}

RowSetPtr zipped_rows(Value skeleton, std::vector<RowSetPtr> columns) {
  return std::make_shared<ZippedRows>(std::move(skeleton), std::move(columns));
}

}  // namespace feedline
