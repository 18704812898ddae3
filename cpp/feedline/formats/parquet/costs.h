// The memory that decoding a row group of a Parquet file will take.
#pragma once

#include <span>
#include <string_view>

#include "feedline/io/file.h"

namespace feedline {

// In bytes. All are estimates.
struct RowGroupCosts {
  double usual_row = 0;  // once it is decoded
  // What a row's strings would take if each were the longest that may be stored once for many rows.
  double repeated_strings = 0;
  double guessed_pages = 0;   // that the decoder holds, going by the footer
  double measured_pages = 0;  // those besides that may be large, going by their own headers
};

// `row_group` is its part of the footer, and `columns` are the numbers of those that will be read.
// It reads the headers of some pages from `file`, and leaves their damage for the decoder to find.
// Throws kDataLoss if a column lies outside the file.
RowGroupCosts costs_of_row_group(File& file, std::string_view row_group,
                                 std::span<const size_t> columns);

}  // namespace feedline
