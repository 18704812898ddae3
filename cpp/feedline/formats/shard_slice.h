// Part of a file whose number of records is known beforehand, as a TFDS shard's is.
#pragma once

#include "feedline/formats/record_format.h"

namespace feedline {

struct ShardSlice {
  uint64_t begin;
  uint64_t end;
  uint64_t total;  // what the metadata says the file holds
};

// Gives the records [begin, end) of `cursor`, which was opened with `options`. If the file turns
// out to hold another number than `total`, that is thrown as kDataLoss with both counts.
std::unique_ptr<RecordCursor> sliced(std::unique_ptr<RecordCursor> cursor, ShardSlice slice,
                                     const CursorOptions& options);

}  // namespace feedline
