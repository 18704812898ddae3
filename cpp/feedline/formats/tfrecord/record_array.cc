#include "feedline/formats/tfrecord/record_array.h"

#include <sys/resource.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "feedline/base/fork.h"
#include "feedline/formats/tfrecord/reader.h"

namespace feedline {
namespace {

size_t descriptor_budget() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur / 8, 1, 4096);
}

}  // namespace

// A bounded set of open files. Access is at random, so the one opened first is as good to close as
// any other.
class RecordArray::OpenFiles {
 public:
  explicit OpenFiles(size_t count) : files_(count) {}

  const HomeProcess& home() const { return home_; }

  std::shared_ptr<File> get(size_t number, const RecordIndex& index) {
    if (const std::lock_guard lock(mutex_); files_[number]) return files_[number];
    std::shared_ptr<File> file = open_file(index.path);
    if (file->version() != index.version || file->size() != index.offsets.back()) {
      fail(Code::kDataLoss, "the file has changed since it was indexed");
    }
    std::shared_ptr<File> evicted;  // closed after the lock is released
    const std::lock_guard lock(mutex_);
    if (files_[number]) return file;
    if (order_.size() == budget_) {
      evicted = std::move(files_[order_.front()]);
      order_.pop_front();
    }
    order_.push_back(number);
    return files_[number] = file;
  }

 private:
  const HomeProcess home_;
  const size_t budget_ = descriptor_budget();
  std::mutex mutex_;  // guards all below
  std::vector<std::shared_ptr<File>> files_;
  std::deque<size_t> order_;
};

RecordArray::RecordArray(std::vector<std::shared_ptr<const RecordIndex>> files)
    : files_(std::move(files)), starts_{0}, open_(new OpenFiles(files_.size())) {
  for (const auto& file : files_) starts_.push_back(starts_.back() + file->count());
}

RecordArray::~RecordArray() {
  if (OpenFiles* open = open_; open->home().is_current()) delete open;
}

RecordArray::OpenFiles& RecordArray::open_files() const {
  OpenFiles* open = open_;
  if (open->home().is_current()) return *open;
  auto fresh = std::make_unique<OpenFiles>(files_.size());
  return open_.compare_exchange_strong(open, fresh.get()) ? *fresh.release() : *open;
}

uint64_t RecordArray::mean_record_bytes() const {
  uint64_t total = 0;
  for (const auto& file : files_) total += file->offsets.back();
  return total / std::max<uint64_t>(size(), 1);
}

size_t RecordArray::file_of(uint64_t number) const {
  return std::upper_bound(starts_.begin(), starts_.end(), number) - starts_.begin() - 1;
}

Place RecordArray::place(uint64_t number) const {
  const size_t file = file_of(number);
  const uint64_t record = number - starts_[file];
  return {.path = files_[file]->path, .record = record, .offset = files_[file]->offsets[record]};
}

Bytes RecordArray::read(uint64_t number) const {
  const size_t file = file_of(number);
  const RecordIndex& index = *files_[file];
  const uint64_t record = number - starts_[file];
  const uint64_t offset = index.offsets[record];
  return at_position(index.path, {record, offset}, [&] {
    Buffer framed(index.offsets[record + 1] - offset);
    if (open_files().get(file, index)->read_fully(offset, framed.data(), framed.size()) <
        framed.size()) {
      fail(Code::kDataLoss, "the file has been cut short since it was indexed");
    }
    const std::string_view payload = checked_payload(framed.view());
    return Bytes(std::move(framed), payload);
  });
}

}  // namespace feedline
