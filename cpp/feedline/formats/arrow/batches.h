// The batches of a table, laid out for reading rows at random.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "feedline/formats/arrow/c_data.h"

namespace feedline {

// A producer scatters the structs of its arrays over the heap, so with many batches each value
// costs several misses of the cache. This keeps copies of those of one column side by side.
class ArrowBatches {
 public:
  // All must have one type.
  explicit ArrowBatches(std::vector<ArrowOwned<ArrowArray>> batches);

  std::span<const ArrowArray> all() const { return columns_.front().arrays; }

 private:
  // One node of the type, in every batch.
  struct Column {
    std::vector<ArrowArray> arrays;
    std::vector<const void*> buffers;
    std::vector<ArrowArray*> children;
  };

  // Returns the copies.
  ArrowArray* add_column(std::vector<ArrowArray> arrays);

  std::vector<ArrowOwned<ArrowArray>> owners_;
  std::deque<Column> columns_;
};

}  // namespace feedline
