// Where the row groups lie in a Parquet footer, so that one can be decoded without the others.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace feedline {

// All places are offsets into the footer.
struct ParquetOutline {
  struct RowGroup {
    int64_t rows;
    int64_t begin;
    int64_t end;
    int64_t checksum;  // of the bytes between those
  };

  size_t list_begin = 0;  // of the row groups, with the list's own header
  size_t list_end = 0;
  std::vector<RowGroup> row_groups;
};

// Throws kDataLoss for bytes that are no footer.
ParquetOutline outline_of_footer(std::string_view footer);

}  // namespace feedline
