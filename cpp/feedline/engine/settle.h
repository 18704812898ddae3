// Doing the work that is owed to an element.
#pragma once

#include <atomic>

#include "feedline/engine/batch_columns.h"
#include "feedline/engine/item.h"

namespace feedline {

// Leaves in `item` its value, or the failure with its place.
void settle(Item& item);

// Settles an item that holds a `Group`, in pieces that may run on different threads.
class BatchAssembly {
 public:
  // `item` must outlive it.
  explicit BatchAssembly(Item& item);

  // Whether each step can take all rows at once. That is the fastest by far, and one piece.
  static bool goes_whole(const Group& group);

  // Call it for every row once; then `finish` settles the item.
  void evaluate_rows(size_t begin, size_t end);
  void finish();

 private:
  friend Value assemble(Item& item);

  Value stack_rows();

  Item& item_;
  Group& group_;
  std::vector<Value> values_;
  BatchColumns columns_;
  std::atomic<size_t> first_failure_ = SIZE_MAX;  // that row holds the error
};

}  // namespace feedline
