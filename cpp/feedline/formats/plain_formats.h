// The formats without framing or checksums.
#pragma once

#include "feedline/formats/record_format.h"
#include "feedline/io/compression.h"

namespace feedline {

FormatPtr whole_file_format();

struct FixedLengthLayout {
  uint64_t record_bytes;
  uint64_t header_bytes;
  uint64_t footer_bytes;
  uint64_t hop_bytes;  // from the start of one record to the start of the next
  Compression compression = Compression::kNone;  // of the whole file; sizes are of what it holds
};
FormatPtr fixed_length_format(FixedLengthLayout layout);

// The contents of the file `name`.
Buffer read_whole_file(const std::string& name, const StorePtr& store);

}  // namespace feedline
