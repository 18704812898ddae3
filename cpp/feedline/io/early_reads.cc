#include "feedline/io/early_reads.h"

#include <algorithm>
#include <utility>

#include "feedline/io/pending_read.h"

namespace feedline {
namespace {

// Beyond this size, requests that run side by side are faster than a longer one.
constexpr uint64_t kLargestJoinedRequest = 4 << 20;

thread_local const EarlyReads* reads_in_use = nullptr;

RemoteFileSystem* server_of(const RangeRequest& request) {
  return remote_file_system(request.file->path, request.file->store);
}

}  // namespace

void EarlyReads::clear() {
  for (const RangeRequest& request : requests_) request.result->abandon();
  request_of_.clear();
  requests_.clear();
  started_ = bytes_ = 0;
}

bool EarlyReads::can_extend_last(const FileStamp& file, uint64_t offset, uint64_t size) const {
  if (requests_.size() == started_) return false;
  const RangeRequest& last = requests_.back();
  return last.file == &file && last.offset <= offset && offset <= last.offset + last.size &&
         offset + size - last.offset <= kLargestJoinedRequest;
}

void EarlyReads::add(const FileStamp& file, uint64_t offset, uint64_t size) {
  const Read read = {&file, offset, size};
  if (size == 0 || bytes_ + size > most_bytes_ || request_of_.contains(read)) return;
  if (!can_extend_last(file, offset, size)) {
    requests_.push_back({&file, offset, 0, std::make_shared<PendingRead>()});
  }
  RangeRequest& last = requests_.back();
  const uint64_t extended = std::max(last.size, offset + size - last.offset);
  bytes_ += extended - std::exchange(last.size, extended);
  request_of_.emplace(read, requests_.size() - 1);
}

void EarlyReads::start() {
  while (started_ < requests_.size()) {
    const std::span<const RangeRequest> rest = std::span(requests_).subspan(started_);
    RemoteFileSystem* server = server_of(rest.front());
    const auto others = std::ranges::find_if(
        rest, [&](const RangeRequest& one) { return server_of(one) != server; });
    server->start_reads({rest.begin(), others});
    started_ += others - rest.begin();
  }
}

EarlyReads::InUse::InUse(const EarlyReads* reads) : outer_(std::exchange(reads_in_use, reads)) {}

EarlyReads::InUse::~InUse() { reads_in_use = outer_; }

bool EarlyReads::take(const FileStamp& file, uint64_t offset, char* to, size_t size) {
  const EarlyReads* reads = reads_in_use;
  if (reads == nullptr) return false;
  const auto found = reads->request_of_.find({&file, offset, size});
  if (found == reads->request_of_.end() || found->second >= reads->started_) return false;
  const RangeRequest& request = reads->requests_[found->second];
  return request.result->wait().substr(offset - request.offset).copy(to, size) == size;
}

}  // namespace feedline
