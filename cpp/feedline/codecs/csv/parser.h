// Parsing rows of CSV straight into columns.
#pragma once

#include "feedline/codecs/record_parser.h"

namespace feedline::csv {

struct Column {
  std::string name;
  size_t place = 0;  // among the cells of a row
  DType dtype = DType::kString;
  std::optional<Array> fallback = {};  // for a null. Without one, that is NaN, "" or an error
  bool is_inferred = false;            // from the first rows; whole numbers are then never rounded
};

struct Layout {
  char delimiter = ',';
  char decimal = '.';
  size_t width = 1;  // the cells in a row
  std::vector<Column> columns;
};

// Strings are text. It rejects a fallback that its column cannot hold.
ParserPtr make_parser(Layout layout);

}  // namespace feedline::csv
