// Samples whose headers have been read and judged, and whose data any thread may then read.
#pragma once

#include "feedline/formats/record_format.h"
#include "feedline/formats/tar/sample.h"
#include "feedline/io/input.h"

namespace feedline::tar {

struct Outline {
  // Where the data of one of `fields` lies.
  struct Extent {
    size_t field;
    uint64_t offset;
    uint64_t size;
  };

  Record record;  // complete if it has damage, and otherwise but for its bytes
  std::string key;
  std::vector<Field> fields;
  std::vector<Extent> extents;
};

// Gives the record of each. `path` is for errors.
std::unique_ptr<RecordCursor> outline_cursor(Input input, std::vector<Outline> outlines,
                                             std::string path);

}  // namespace feedline::tar
