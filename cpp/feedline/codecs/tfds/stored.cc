#include "feedline/codecs/tfds/stored.h"

#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline::tfds {
namespace {

using Layout = FeatureSpec::Layout;

// The parser allocates a fixed feature before it sees the data, so only a small shape is trusted.
bool is_small(const Shape& shape) {
  constexpr size_t kMostValues = 1 << 16;
  return std::ranges::all_of(shape, [](int64_t size) { return size > 0; }) &&
         shape.count() <= kMostValues;
}

FeatureSpec whole_list(std::string key, DType dtype) {
  return {.key = std::move(key), .layout = Layout::kSequence, .dtype = dtype};
}

Value cut_into_rows(Value values, std::span<const int64_t> lengths) {
  const int64_t total = row_count(values);
  int64_t left = total;
  for (const int64_t length : lengths) left = length < 0 || left < 0 ? -1 : left - length;
  if (left != 0) reject("the lengths of a nested sequence do not add up to its ", total, " items");
  return Ragged(std::move(values), splits_of(lengths));
}

}  // namespace

StoredArray::StoredArray(const std::string& key, DType dtype, const Shape& sequences,
                         const Shape& shape, bool optional, std::vector<FeatureSpec>& specs)
    : first_(specs.size()),
      levels_(std::max<size_t>(sequences.rank(), 1) - 1),
      shape_((levels_ > 0 ? Shape{-1} : sequences) + shape),
      is_fixed_(!optional && is_small(shape_)) {
  if (is_fixed_) {
    specs.push_back({.key = key, .dtype = dtype, .shape = shape_});
    return;
  }
  specs.push_back(whole_list(levels_ > 0 ? key + "/ragged_flat_values" : key, dtype));
  for (size_t level = 0; level < levels_; ++level) {
    specs.push_back(whole_list(concat(key, "/ragged_row_lengths_", level), DType::kInt64));
  }
}

Array StoredArray::values(const Dict& parsed) const {
  const Array flat = parsed.items[first_].as_array();
  return is_fixed_ ? flat : flat.reshaped(shape_.resolved(flat.size()));
}

Value StoredArray::nested(Value steps, const Dict& parsed) const {
  for (size_t level = levels_; level > 0; --level) {
    const Array lengths = parsed.items[first_ + level].as_array();
    steps = cut_into_rows(std::move(steps), lengths.items<int64_t>());
  }
  return steps;
}

}  // namespace feedline::tfds
