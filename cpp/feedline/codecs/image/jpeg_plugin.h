// Puts `JpegScan` in the place of libjpeg's own entropy decoder. The rest of libjpeg is untouched
// and gets the same coefficients, so the pixels are the same.
#pragma once

#include <optional>

#include "feedline/codecs/image/jpeg_scan.h"
#include "feedline/codecs/image/libjpeg.h"

namespace feedline {

// libjpeg's state, with room for ours.
struct JpegState : jpeg_decompress_struct {
  // Takes over, if the file is a single Huffman-coded scan. Call it after `jpeg_start_decompress`
  // and before any row is read or skipped. Only the `width` columns from `left` will be right.
  void plug_in_scan(JDIMENSION left, JDIMENSION width);

  std::optional<JpegScan> scan;
  // Among the minimum coded units of a row: the next one, and those that are wanted.
  JDIMENSION unit = 0;
  JDIMENSION units_begin = 0;
  JDIMENSION units_end = 0;
};

}  // namespace feedline
