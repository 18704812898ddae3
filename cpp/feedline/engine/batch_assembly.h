// Making the value of a pending batch, in pieces that may run on different workers.
#pragma once

#include <atomic>

#include "feedline/engine/batch_columns.h"
#include "feedline/engine/column_pass.h"
#include "feedline/value/gather.h"

namespace feedline {

// The constructor does all that can be done by columns, which is often everything. Then call
// `evaluate_row` once for each of the `rows_left`, on any threads, and after those `finish`.
class BatchAssembly {
 public:
  // `batch` must outlive it. It throws only if the feed is stopped, or memory runs out.
  explicit BatchAssembly(PendingBatch& batch);

  // None, or all the rows of the batch.
  size_t rows_left() const { return values_.size(); }

  // Returns the bytes of the row's result. A failure is kept for `finish`.
  size_t evaluate_row(size_t row) noexcept;

  // The batch, before the steps that are pending for the batch itself. It throws the failure of the
  // first row that had one.
  Value finish();

 private:
  static constexpr uint32_t kNoPass = UINT32_MAX;

  void run_passes();
  void select_keys_for_rows();
  Value joined_columns();
  Value stacked_rows();

  PendingBatch& batch_;
  std::vector<ColumnPass> passes_;
  std::vector<RowChoice> places_;  // of each row in `passes_`; its part may be `kNoPass`
  KeySelection by_rows_{Value()};  // what is done row by row
  std::vector<Value> values_;      // the results of that
  BatchColumns destination_;
  std::atomic<size_t> first_failure_ = SIZE_MAX;  // that row holds the error
};

}  // namespace feedline
