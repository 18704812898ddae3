// Random reads of remote files that are requested before any thread needs their bytes.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "feedline/io/file.h"

namespace feedline {

// One thread adds reads and starts them. After that, any number of threads may use the results.
// The stamps are known by their addresses, and must outlive it.
class EarlyReads {
 public:
  // It takes no more reads than fit in `most_bytes`. The others are made when they are needed.
  explicit EarlyReads(uint64_t most_bytes) : most_bytes_(most_bytes) {}
  ~EarlyReads() { clear(); }
  EarlyReads(const EarlyReads&) = delete;
  EarlyReads& operator=(const EarlyReads&) = delete;

  // A read that adjoins or overlaps the one added last shares its request.
  void add(const FileStamp& file, uint64_t offset, uint64_t size);
  // For reads that come in blocks of about `bytes`, so that a block is one request: even a large
  // one, or one with gaps. 0 ends that.
  void expect_blocks(uint64_t bytes) { block_bytes_ = bytes; }
  // Sends the requests for what has been added since the last call, and does not wait for them.
  void start();

  // Drops the results, and abandons those that have not arrived. No other thread may be using them.
  void clear();

  // What the results take, once all have arrived.
  uint64_t bytes() const { return bytes_; }
  size_t request_count() const { return requests_.size(); }
  // How many requests their stores are asked at once.
  size_t most_in_flight() const { return most_in_flight_; }

  // While it lives, `take` on this thread looks in `reads`, which may be null.
  class InUse {
   public:
    explicit InUse(const EarlyReads* reads);
    ~InUse();
    InUse(const InUse&) = delete;
    InUse& operator=(const InUse&) = delete;

   private:
    const EarlyReads* outer_;
  };

  // If just this read is among those in use, waits for its bytes and copies them, or throws its
  // error. Otherwise it returns false.
  static bool take(const FileStamp& file, uint64_t offset, char* to, size_t size);
  // Whether `take` would find it.
  static bool has(const FileStamp& file, uint64_t offset, size_t size) {
    return request_in_use({&file, offset, size}) != nullptr;
  }

 private:
  using Read = std::tuple<const FileStamp*, uint64_t, uint64_t>;  // the file, offset and size

  static const RangeRequest* request_in_use(const Read& read);
  bool can_extend_last(const FileStamp& file, uint64_t offset, uint64_t size) const;

  const uint64_t most_bytes_;
  uint64_t bytes_ = 0;
  uint64_t block_bytes_ = 0;
  size_t most_in_flight_ = 0;
  std::vector<RangeRequest> requests_;
  size_t started_ = 0;                 // how many of the requests have been sent
  std::map<Read, size_t> request_of_;  // an index into `requests_`
};

}  // namespace feedline
