#include "feedline/formats/extent_rows.h"

namespace feedline {
namespace {

std::vector<FileStamp> stamps_of(const ExtentIndexes& indexes) {
  std::vector<FileStamp> stamps;
  for (const auto& one : indexes) {
    stamps.push_back({one->path, one->version, one->offsets.back(), one->store});
  }
  return stamps;
}

}  // namespace

ExtentRows::ExtentRows(ExtentIndexes indexes)
    : indexes_(std::move(indexes)), files_(stamps_of(indexes_)) {
  for (const auto& index : indexes_) numbering_.add_file(index->count());
}

uint64_t ExtentRows::approx_row_bytes() const {
  uint64_t total = 0;
  for (const auto& index : indexes_) total += index->offsets.back();
  return total / std::max<uint64_t>(size(), 1);
}

std::optional<Place> ExtentRows::place(uint64_t number) const {
  const RowInFile row = numbering_.find(number);
  const ExtentIndex& index = *indexes_[row.file];
  return Place{index.path, row.number, index.offsets[row.number]};
}

void ExtentRows::read_early(std::span<const uint64_t> numbers, EarlyReads& reads) const {
  for (const uint64_t number : numbers) {
    const auto [file, row] = numbering_.find(number);
    const std::vector<uint64_t>& offsets = indexes_[file]->offsets;
    files_.read_early(file, offsets[row], offsets[row + 1] - offsets[row], reads);
  }
}

}  // namespace feedline
