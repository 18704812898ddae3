// Files of lines. Lines end in LF or CRLF, and a leading UTF-8 byte-order mark is dropped. Records
// are numbered as lines from 0, the skipped ones included. A line may have up to 2 GiB.
#pragma once

#include "feedline/formats/record_format.h"

namespace feedline {

struct TextLineOptions {
  uint64_t header_lines = 0;  // are skipped in each file
  bool inflate = false;       // reads gzip and zstd, and refuses files of other known kinds
  bool skip_blank = false;    // drops the lines of nothing but white space
  bool gives_text = false;    // rather than bytes
  bool lone_cr_ends_line = false;
};

FormatPtr text_line_format(TextLineOptions options);

}  // namespace feedline
