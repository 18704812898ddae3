// Part of a file whose number of records is known beforehand, as a TFDS shard's is.
#pragma once

#include "feedline/formats/record_format.h"

namespace feedline {

// Reads the records [begin, end) in `format`, where `CursorOptions::part` is {begin, end, total}.
// If the file turns out to hold another number than `total`, that is thrown as kDataLoss.
FormatPtr sliced_format(FormatPtr format);

}  // namespace feedline
