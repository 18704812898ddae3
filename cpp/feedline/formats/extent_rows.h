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

 protected:
  // Reads a row's extent in one request, and returns what `decode` makes of that `Buffer`. Any
  // error names the row's place.
  template <class Decode>
  auto with_extent(uint64_t number, const Decode& decode) const {
    const RowInFile row = numbering_.find(number);
    const ExtentIndex& index = *indexes_[row.file];
    const uint64_t offset = index.offsets[row.number];
    return at_position(index.path, {row.number, offset}, [&] {
      Buffer extent(index.offsets[row.number + 1] - offset);
      files_.read(row.file, offset, extent.data(), extent.size());
      try {
        return decode(std::move(extent));
      } catch (const Error& error) {
        if (error.code == Code::kDataLoss) files_.require_unchanged(row.file);
        throw;
      }
    });
  }

 private:
  ExtentIndexes indexes_;
  IndexedFiles files_;
  RowNumbering numbering_;
};

}  // namespace feedline
