// Rows that can be read by their number: arrays in memory, indexed files, or a user's data set.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "feedline/value/value.h"

namespace feedline {

class EarlyReads;

// Immutable, and safe on any number of threads. Every `number` must be below `size()`.
class RowSet {
 public:
  virtual ~RowSet() = default;

  virtual uint64_t size() const = 0;

  // The mean size of a row once it is read, as far as that is known without reading any.
  virtual uint64_t approx_row_bytes() const = 0;

  virtual Value row(uint64_t number) const = 0;

  // What `stack` would make of these rows, or nothing if there is no faster way to that than `row`.
  // After an error the caller reads the rows one by one, which finds the one at fault.
  virtual std::optional<Value> gather(std::span<const uint64_t> /*numbers*/) const {
    return std::nullopt;
  }

  // Whether `rows` is faster than a `row` for each, as it is for a data set with `__getitems__`.
  virtual bool reads_many() const { return false; }

  // After an error, the caller reads these rows one by one too.
  virtual std::vector<Value> rows(std::span<const uint64_t> numbers) const {
    std::vector<Value> values;
    values.reserve(numbers.size());
    for (const uint64_t number : numbers) values.push_back(row(number));
    return values;
  }

  // Whether rows come from a store, so that their reads should be requested well ahead.
  virtual bool is_remote() const { return false; }

  // About how much a store is asked for, for each row.
  virtual uint64_t approx_remote_bytes() const { return approx_row_bytes(); }

  // Adds to `reads` what `row` or `gather` will read for these rows.
  virtual void read_early(std::span<const uint64_t> /*numbers*/, EarlyReads& /*reads*/) const {}

  // The file and record that a row lies in, if it does.
  virtual std::optional<Place> place(uint64_t /*number*/) const { return std::nullopt; }
};

using RowSetPtr = std::shared_ptr<const RowSet>;

// A checksum of up to 64 rows, or of fewer large ones. Saved states hold it.
uint32_t sample_checksum(const RowSet& rows);

// The `count` rows `first + i * step` of `rows`.
RowSetPtr strided_rows(RowSetPtr rows, int64_t first, int64_t step, uint64_t count);

// The rows of `rows` that `numbers` name, in that order. Rejects one that is out of range. `owner`
// keeps the numbers alive, and they must not change.
RowSetPtr chosen_rows(RowSetPtr rows, std::span<const int64_t> numbers,
                      std::shared_ptr<void> owner);

// Row i of `numbers` stands for the i-th `block` of rows of `columns`, which a later stage reads.
// The result has the rows of `numbers`, and requests those blocks early.
RowSetPtr with_early_blocks(RowSetPtr numbers, std::vector<RowSetPtr> columns, uint64_t block);

// Numbers in memory that `owner` keeps alive, `strides` bytes apart along each axis.
RowSetPtr borrowed_rows(DType dtype, const Shape& shape, const Shape& strides, const char* data,
                        std::shared_ptr<void> owner);

// The rows of a string array or a `Ragged`.
RowSetPtr value_rows(Value rows);

// Makes literals of 64 bits of the numbers in `rows`, and of their lists of numbers.
RowSetPtr literal_rows(RowSetPtr rows);

// The contents of local files, each of which is opened only when its row is read.
RowSetPtr file_rows(std::vector<std::string> paths, uint64_t approx_file_bytes);

// Row i is `skeleton` with row i of each of `columns` in place of each leaf, in order. There must
// be at least one column, and all must have one size.
RowSetPtr zipped_rows(Value skeleton, std::vector<RowSetPtr> columns);

}  // namespace feedline
