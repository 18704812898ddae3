// The base of the row sets whose rows are the extents of indexed files.
#pragma once

#include "feedline/formats/record_format.h"
#include "feedline/formats/row_set.h"
#include "feedline/io/extent_index.h"
#include "feedline/io/indexed_files.h"

namespace feedline {

class ExtentRows : public RowSet {
 public:
  explicit ExtentRows(ExtentIndexes indexes);

  uint64_t size() const final { return numbering_.total(); }
  uint64_t approx_row_bytes() const final;
  std::optional<Place> place(uint64_t number) const final;
  bool is_remote() const final { return files_.is_remote(); }
  void read_early(std::span<const uint64_t> numbers, EarlyReads& reads) const final;

  Value row(uint64_t number) const final;
  // Adjacent rows are read in one request. Any error names its row's place.
  std::vector<Value> rows(std::span<const uint64_t> numbers) const final;

 protected:
  virtual Value decode(Buffer extent) const = 0;

 private:
  bool was_read_early(RowInFile row) const;
  void read_run(RowInFile first, std::span<Value> values) const;

  ExtentIndexes indexes_;
  IndexedFiles files_;
  RowNumbering numbering_;
};

}  // namespace feedline
