#include "feedline/engine/remote_rows.h"

#include <algorithm>

namespace feedline {
namespace {

constexpr size_t kRowsWorthARoundTrip = 256;
constexpr uint64_t kBytesWorthARoundTrip = 1 << 20;

// One job's early reads may take this part of the share, which leaves room for its results.
constexpr uint64_t kEarlyReadsDivisor = 2;

}  // namespace

void RemoteRows::note(const Item& item) {
  if (const auto* batch = item.get<PendingBatch>()) {
    for (const Item& row : batch->rows) note(row);
    return;
  }
  ++rows_;
  if (item.bytes || item.payload || !item.source->loads_remotely()) return;
  const Source* source = item.source.get();
  auto found = std::ranges::find_if(numbers_, [&](const auto& one) { return one.first == source; });
  if (found == numbers_.end()) found = numbers_.insert(found, {source, {}});
  found->second.push_back(item.record);
  remote_bytes_ += source->approx_remote_bytes();
}

bool RemoteRows::wants_more() const {
  return !numbers_.empty() && rows_ < kRowsWorthARoundTrip && remote_bytes_ < kBytesWorthARoundTrip;
}

std::unique_ptr<EarlyReads> RemoteRows::request(uint64_t share) {
  const RemoteRows noted = std::exchange(*this, {});
  if (noted.numbers_.empty()) return nullptr;
  auto reads = std::make_unique<EarlyReads>(share / kEarlyReadsDivisor);
  for (const auto& [source, numbers] : noted.numbers_) source->read_early(numbers, *reads);
  reads->start();
  return reads;
}

}  // namespace feedline
