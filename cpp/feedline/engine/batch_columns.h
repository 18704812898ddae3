// The large arrays of a batch, which the workers fill row by row.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "feedline/value/value.h"

namespace feedline {

// An op that writes its result here saves a copy, since `stack` recognises rows that already lie
// one after another. Safe on several threads.
class BatchColumns {
 public:
  explicit BatchColumns(size_t rows) : rows_(rows) {}

  // The row's place in the column `key`, which the first to ask gives its dtype and shape. Nothing
  // if those differ, if the place was claimed before, or if the row is too small to matter.
  std::optional<Array> claim(const std::string& key, size_t row, DType dtype, const Shape& shape);

  // Moves the arrays of a finished row to their places.
  void adopt(Value& value, size_t row, const std::string& key = "");

  // Lets go of the columns; the rows keep them alive.
  void clear() { columns_.clear(); }

 private:
  struct Column {
    Array values;
    std::vector<bool> claimed;
  };

  const size_t rows_;
  std::mutex mutex_;  // guards `columns_`
  std::map<std::string, Column> columns_;
};

}  // namespace feedline
