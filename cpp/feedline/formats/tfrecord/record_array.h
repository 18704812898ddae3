// Random access to the records of uncompressed TFRecord files.
#pragma once

#include "feedline/formats/row_set.h"
#include "feedline/io/extent_index.h"

namespace feedline {

extern const Framing kTFRecordFraming;

// Each row is a record's bytes, with both checksums tested.
RowSetPtr record_array(ExtentIndexes files);

}  // namespace feedline
