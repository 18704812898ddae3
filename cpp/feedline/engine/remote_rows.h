// The rows of a job that are still in a store.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "feedline/engine/item.h"
#include "feedline/io/early_reads.h"

namespace feedline {

// The ordering thread notes each element of a job here, and requests the rows as it submits the
// job. They then arrive while the workers are busy with earlier jobs, however few the workers are.
class RemoteRows {
 public:
  // Notes `item`, or the rows of its batch.
  void note(const Item& item);

  // Whether the job should take further elements, however slow they are, so that small rows which
  // adjoin can share a request.
  bool wants_more() const;

  // Starts the reads, and forgets the rows. Null if there are none. `share` is the memory that
  // all jobs together may hold.
  std::unique_ptr<EarlyReads> request(uint64_t share);

 private:
  std::vector<std::pair<const Source*, std::vector<uint64_t>>> numbers_;
  size_t rows_ = 0;  // remote or not
  uint64_t remote_bytes_ = 0;
};

}  // namespace feedline
