// Random access to the records of indexed TFRecord files.
#pragma once

#include "feedline/formats/row_set.h"
#include "feedline/formats/tfrecord/record_index.h"

namespace feedline {

// Each row is a record's bytes, with both checksums tested.
RowSetPtr record_array(std::vector<std::shared_ptr<const RecordIndex>> files);

}  // namespace feedline
