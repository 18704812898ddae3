#include "feedline/io/early_reads.h"

#include <algorithm>
#include <utility>

#include "feedline/io/pending_read.h"

namespace feedline {
namespace {

// Beyond this size, requests that run side by side are faster than a longer one.
constexpr uint64_t kLargestJoinedRequest = 4 << 20;

// A longer gap costs more to fetch than another request does.
constexpr uint64_t kWidestGap = 1 << 20;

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
  const uint64_t extended = offset + size - last.offset;
  return last.file == &file && last.offset <= offset &&
         offset <= last.offset + last.size + std::min(block_bytes_, kWidestGap) &&
         extended <= std::max(kLargestJoinedRequest, 2 * block_bytes_) &&
         bytes_ - last.size + extended <= most_bytes_;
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
    most_in_flight_ = std::max(most_in_flight_, server->start_reads({rest.begin(), others}));
    started_ += others - rest.begin();
  }
}

EarlyReads::InUse::InUse(const EarlyReads* reads) : outer_(std::exchange(reads_in_use, reads)) {}

EarlyReads::InUse::~InUse() { reads_in_use = outer_; }

const RangeRequest* EarlyReads::request_in_use(const Read& read) {
  const EarlyReads* reads = reads_in_use;
  if (reads == nullptr) return nullptr;
  const auto found = reads->request_of_.find(read);
  if (found == reads->request_of_.end() || found->second >= reads->started_) return nullptr;
  return &reads->requests_[found->second];
}

bool EarlyReads::take(const FileStamp& file, uint64_t offset, char* to, size_t size) {
  const RangeRequest* request = request_in_use({&file, offset, size});
  return request != nullptr &&
         request->result->wait().substr(offset - request->offset).copy(to, size) == size;
}

}  // namespace feedline
