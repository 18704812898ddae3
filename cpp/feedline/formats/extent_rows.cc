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

Value ExtentRows::row(uint64_t number) const {
  Value value;
  read_run(numbering_.find(number), {&value, 1});
  return value;
}

std::vector<Value> ExtentRows::rows(std::span<const uint64_t> numbers) const {
  std::vector<Value> values(numbers.size());
  for (size_t i = 0, count = 0; i < numbers.size(); i += count) {
    const RowInFile first = numbering_.find(numbers[i]);
    const size_t most = std::min<uint64_t>(numbers.size() - i,
                                           indexes_[first.file]->offsets.size() - 1 - first.number);
    const auto joins = [&](size_t at) {
      return numbers[i + at] == numbers[i] + at && !was_read_early({first.file, first.number + at});
    };
    count = 1;
    if (joins(0)) {
      while (count < most && joins(count)) ++count;
    }
    read_run(first, std::span(values).subspan(i, count));
  }
  return values;
}

bool ExtentRows::was_read_early(RowInFile row) const {
  const auto offsets = std::span(indexes_[row.file]->offsets).subspan(row.number);
  return EarlyReads::has(files_.stamp(row.file), offsets[0], offsets[1] - offsets[0]);
}

void ExtentRows::read_run(RowInFile first, std::span<Value> values) const {
  const size_t count = values.size();
  const ExtentIndex& index = *indexes_[first.file];
  const auto offsets = std::span(index.offsets).subspan(first.number, count + 1);
  Buffer run;
  for (size_t i = 0; i < count; ++i) {
    at_position(index.path, {first.number + i, offsets[i]}, [&] {
      if (i == 0) {
        run = Buffer(offsets.back() - offsets.front());
        files_.read(first.file, offsets.front(), run.data(), run.size());
      }
      const std::string_view extent =
          run.view().substr(offsets[i] - offsets[0], offsets[i + 1] - offsets[i]);
      try {
        values[i] = decode(count == 1 ? std::move(run) : Buffer::copy_of(extent));
      } catch (const Error& error) {
        if (error.code == Code::kDataLoss) files_.require_unchanged(first.file);
        throw;
      }
    });
  }
}

}  // namespace feedline
