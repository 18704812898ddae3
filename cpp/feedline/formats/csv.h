// Files of CSV, plain or compressed. Rows end in LF, CRLF or CR, except inside quotes. A record is
// a row, and has the number of its first line, from 0.
#pragma once

#include <functional>

#include "feedline/formats/record_format.h"

namespace feedline {

inline constexpr uint64_t kMostCsvRowBytes = 64 << 20;

// Makes UTF-8 of a file's bytes, piece by piece. An empty piece is the last.
using Decoder = std::function<std::string(std::string_view piece)>;

struct CsvDialect {
  char delimiter = ',';
  uint64_t skipped_lines = 0;                  // at the top of each file
  std::function<Decoder()> make_decoder = {};  // none for UTF-8
};

// The columns of all records, to which those of each file are matched by name.
struct CsvHeader {
  std::vector<std::string> names;
  std::vector<bool> is_needed;   // otherwise a file may lack it
  std::string other_delimiters;  // that a file may have
};

// Without a header, each row is a record as it stands. Rows of nothing but spaces and delimiters
// are dropped, unless it `keeps_empty_rows`.
FormatPtr csv_format(CsvDialect dialect, std::optional<CsvHeader> header, bool keeps_empty_rows);

}  // namespace feedline
