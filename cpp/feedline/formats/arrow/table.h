// A table in Arrow's memory, as a row set.
#pragma once

#include "feedline/formats/arrow/field.h"
#include "feedline/formats/row_set.h"

namespace feedline {

// Takes all batches of `stream` over, without copying them. Rows are copied out as they are read.
RowSetPtr arrow_rows(ArrowArrayStream& stream, const ArrowOptions& options);

}  // namespace feedline
