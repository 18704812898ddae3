#include "feedline/formats/tfrecord/record_array.h"

#include <algorithm>

#include "feedline/base/wait.h"
#include "feedline/formats/tfrecord/reader.h"
#include "feedline/io/indexed_files.h"

namespace feedline {
namespace {

using Indexes = std::vector<std::shared_ptr<const RecordIndex>>;

std::vector<FileStamp> stamps_of(const Indexes& indexes) {
  std::vector<FileStamp> stamps;
  for (const auto& one : indexes) stamps.push_back({one->path, one->version, one->offsets.back()});
  return stamps;
}

class RecordArray final : public RowSet {
 public:
  explicit RecordArray(Indexes indexes)
      : indexes_(std::move(indexes)), files_(stamps_of(indexes_)), starts_{0} {
    for (const auto& index : indexes_) starts_.push_back(starts_.back() + index->count());
  }

  uint64_t size() const override { return starts_.back(); }

  uint64_t approx_row_bytes() const override {
    uint64_t total = 0;
    for (const auto& index : indexes_) total += index->offsets.back();
    return total / std::max<uint64_t>(size(), 1);
  }

  Value row(uint64_t number) const override { return read(number); }

  std::optional<Value> gather(std::span<const uint64_t> numbers) const override {
    Array records(DType::kString, {std::ssize(numbers)});
    for (size_t i = 0; i < numbers.size(); ++i) {
      Interrupt::check();
      records.data<Bytes>()[i] = read(numbers[i]);
    }
    return records;
  }

  std::optional<Place> place(uint64_t number) const override {
    const size_t file = file_of(number);
    const uint64_t record = number - starts_[file];
    return Place{indexes_[file]->path, record, indexes_[file]->offsets[record]};
  }

 private:
  size_t file_of(uint64_t number) const {
    return std::ranges::upper_bound(starts_, number) - starts_.begin() - 1;
  }

  Bytes read(uint64_t number) const {
    const size_t file = file_of(number);
    const RecordIndex& index = *indexes_[file];
    const uint64_t record = number - starts_[file];
    const uint64_t offset = index.offsets[record];
    return at_position(index.path, {record, offset}, [&] {
      Buffer framed(index.offsets[record + 1] - offset);
      files_.read(file, offset, framed.data(), framed.size());
      const std::string_view payload = checked_payload(framed.view());
      return Bytes(std::move(framed), payload);
    });
  }

  Indexes indexes_;
  IndexedFiles files_;
  std::vector<uint64_t> starts_;  // the number of each file's first record, then the total
};

}  // namespace

RowSetPtr record_array(Indexes files) { return std::make_shared<RecordArray>(std::move(files)); }

}  // namespace feedline
