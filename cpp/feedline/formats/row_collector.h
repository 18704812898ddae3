// Keeps elements in memory as a row set.
#pragma once

#include "feedline/formats/row_set.h"

namespace feedline {

// Consecutive rows are kept as columns if they can be, which spares each its structure and its
// buffers. Either way, each row comes back exactly as it was added.
class RowCollector {
 public:
  RowCollector();
  ~RowCollector();

  void add(Value row);

  // Call it once.
  RowSetPtr finish();

 private:
  class Chunk;
  class Rows;

  void close_chunk();

  std::vector<Chunk> chunks_;
  uint64_t size_ = 0;   // of the chunks together
  uint64_t bytes_ = 0;  // that their rows take once they are read
  std::vector<Value> pending_;
  uint64_t pending_bytes_ = 0;
};

}  // namespace feedline
