#include "feedline/formats/row_collector.h"

#include <algorithm>

#include "feedline/value/footprint.h"
#include "feedline/value/gather.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

// Rows wait as they came until they take this much, and then become a chunk.
constexpr uint64_t kPendingBytes = 256 << 10;

// Calls `visit(array)` for each array in `row` that has a first axis.
template <class V, class Visit>
void for_each_sequence(V& row, const Visit& visit) {
  for_each_leaf(row, [&](V& leaf) {
    auto* array = leaf.template get<Array>();
    if (array != nullptr && array->rank() > 0) visit(*array);
  });
}

std::vector<bool> varlen_marks(const Value& row) {
  std::vector<bool> marks;
  for_each_sequence(row, [&](const Array& array) { marks.push_back(array.varlen()); });
  return marks;
}

bool has_leaves(const Value& row) {
  const std::vector<Value>* children = row.children();
  return children == nullptr || std::ranges::any_of(*children, has_leaves);
}

}  // namespace

class RowCollector::Chunk {
 public:
  // `first` is the number of the first of `rows`.
  Chunk(uint64_t first, std::vector<Value> rows) : first_(first) {
    if (has_leaves(rows.front()) && stack_is_reversible(rows)) {
      columns_ = stack(rows);
    } else if (!stack_as_ragged(rows)) {
      listed_ = std::move(rows);
      listed_.shrink_to_fit();
    }
  }

  uint64_t first() const { return first_; }

  // What `stack` makes of its rows; null if it keeps them in another form.
  const Value* batch() const { return listed_.empty() && marks_.empty() ? &columns_ : nullptr; }

  Value row(uint64_t number) const {
    if (!listed_.empty()) return listed_[number - first_];
    Value row = row_of(columns_, static_cast<int64_t>(number - first_));
    if (marks_.empty()) return row;
    auto mark = marks_.begin();
    for_each_sequence(row, [&](Array& array) { array.set_varlen(*mark++); });
    return row;
  }

 private:
  // Arrays that differ in length stack only if they are marked as of variable length.
  bool stack_as_ragged(std::vector<Value> rows) {
    std::vector<bool> marks = varlen_marks(rows.front());
    for (Value& row : rows) {
      if (varlen_marks(row) != marks) return false;
      for_each_sequence(row, [](Array& array) { array.set_varlen(true); });
    }
    if (marks.empty() || !stack_is_reversible(rows)) return false;
    columns_ = stack(rows);
    marks_ = std::move(marks);
    return true;
  }

  uint64_t first_;
  Value columns_;
  std::vector<bool> marks_;    // each row's own `varlen_marks`, if they had to be changed
  std::vector<Value> listed_;  // in place of `columns_`, for rows that do not stack
};

class RowCollector::Rows final : public RowSet {
 public:
  Rows(std::vector<Chunk> chunks, uint64_t size, uint64_t bytes)
      : chunks_(std::move(chunks)), size_(size), row_bytes_(bytes / std::max<uint64_t>(size, 1)) {
    for (const Chunk& chunk : chunks_) {
      gathers_ = gathers_ && chunk.batch() != nullptr &&
                 have_one_layout(*chunks_.front().batch(), *chunk.batch());
    }
  }

  uint64_t size() const override { return size_; }
  uint64_t approx_row_bytes() const override { return row_bytes_; }
  Value row(uint64_t number) const override { return chunk_of(number).row(number); }

  // Each row is a part of its own, since a batch has far fewer rows than a large set has chunks.
  std::optional<Value> gather(std::span<const uint64_t> numbers) const override {
    if (!gathers_ || numbers.empty()) return std::nullopt;
    std::vector<const Value*> parts;
    std::vector<RowChoice> choices;
    for (const uint64_t number : numbers) {
      const Chunk& chunk = chunk_of(number);
      choices.push_back({static_cast<uint32_t>(parts.size()), number - chunk.first()});
      parts.push_back(chunk.batch());
    }
    return gather_rows(parts, choices);
  }

 private:
  const Chunk& chunk_of(uint64_t number) const {
    return *std::prev(std::ranges::upper_bound(chunks_, number, {}, &Chunk::first));
  }

  std::vector<Chunk> chunks_;
  uint64_t size_;
  uint64_t row_bytes_;
  bool gathers_ = true;
};

RowCollector::RowCollector() = default;
RowCollector::~RowCollector() = default;

void RowCollector::add(Value row) {
  forget_literals(row);
  pending_bytes_ += sizeof(Value) + footprint(row);
  pending_.push_back(std::move(row));
  if (pending_bytes_ >= kPendingBytes) close_chunk();
}

RowSetPtr RowCollector::finish() {
  if (!pending_.empty()) close_chunk();
  return std::make_shared<Rows>(std::move(chunks_), size_, bytes_);
}

void RowCollector::close_chunk() {
  const uint64_t first = std::exchange(size_, size_ + pending_.size());
  bytes_ += footprint(pending_);
  chunks_.emplace_back(first, std::exchange(pending_, {}));
  pending_bytes_ = 0;
}

}  // namespace feedline
