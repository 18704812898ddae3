#include "feedline/value/gather.h"

#include <algorithm>

namespace feedline {
namespace {

using Parts = std::span<const Value* const>;
using Choices = std::span<const RowChoice>;

// With a size that the compiler knows, the copy is a single move.
template <size_t kRowBytes>
void gather_small_rows(std::span<const char* const> starts, Choices choices, char* to) {
  for (const auto [part, row] : choices) {
    std::memcpy(to, starts[part] + row * kRowBytes, kRowBytes);
    to += kRowBytes;
  }
}

Array gather_arrays(Parts parts, Choices choices) {
  const Array& model = *parts.front()->get<Array>();
  const Shape row_shape = model.shape().without_first();
  const size_t items = row_shape.count();
  const size_t row_bytes = items * item_size(model.dtype());
  std::vector<const char*> starts;
  for (const Value* part : parts) starts.push_back(part->get<Array>()->data());

  Array result(model.dtype(), Shape{std::ssize(choices)} + row_shape);
  char* to = result.data();
  if (row_bytes == 8) {
    gather_small_rows<8>(starts, choices, to);
  } else if (row_bytes == 4) {
    gather_small_rows<4>(starts, choices, to);
  } else {
    for (const auto [part, row] : choices) {
      copy_items(model.dtype(), starts[part] + row * row_bytes, to, items);
      to += row_bytes;
    }
  }
  return result;
}

Value gather_leaf_runs(Parts parts, std::span<const RowRun> runs) {
  int64_t total = 0;
  for (const RowRun& run : runs) total += run.end - run.begin;
  if (const auto* model = parts.front()->get<Array>()) {
    const Shape row_shape = model->shape().without_first();
    const size_t items = row_shape.count();
    const size_t row_bytes = items * item_size(model->dtype());
    Array result(model->dtype(), Shape{total} + row_shape);
    char* to = result.data();
    for (const auto [part, begin, end] : runs) {
      const char* from = parts[part]->get<Array>()->data() + begin * row_bytes;
      copy_items(model->dtype(), from, to, (end - begin) * items);
      to += (end - begin) * row_bytes;
    }
    return result;
  }
  Array splits(DType::kInt64, {total + 1});
  int64_t* split = splits.data<int64_t>();
  *split = 0;
  std::vector<RowRun> inner_runs;
  inner_runs.reserve(runs.size());
  for (const auto [part, begin, end] : runs) {
    const auto* old = parts[part]->get<Ragged>()->row_splits.data<int64_t>();
    for (int64_t row = begin; row < end; ++row, ++split)
      split[1] = *split + old[row + 1] - old[row];
    inner_runs.push_back({part, old[begin], old[end]});
  }
  std::vector<const Value*> inner;
  for (const Value* part : parts) inner.push_back(&part->get<Ragged>()->values());
  return Ragged(gather_leaf_runs(inner, inner_runs), std::move(splits));
}

Value gather_ragged(Parts parts, Choices choices) {
  std::vector<RowRun> runs;
  runs.reserve(choices.size());
  for (const auto [part, row] : choices) {
    runs.push_back({part, static_cast<int64_t>(row), static_cast<int64_t>(row) + 1});
  }
  return gather_leaf_runs(parts, runs);
}

}  // namespace

Value gather_runs(Parts parts, std::span<const RowRun> runs) {
  if (parts.front()->children() == nullptr) return gather_leaf_runs(parts, runs);
  Value result = *parts.front();
  std::vector<const Value*> inner(parts.size());
  for (size_t child = 0; child < result.children()->size(); ++child) {
    for (size_t i = 0; i < parts.size(); ++i) inner[i] = &(*parts[i]->children())[child];
    (*result.children())[child] = gather_runs(inner, runs);
  }
  return result;
}

bool have_one_layout(const Value& a, const Value& b) {
  if (const auto* array = a.get<Array>()) {
    const auto* other = b.get<Array>();
    return other != nullptr && array->dtype() == other->dtype() &&
           array->shape().without_first() == other->shape().without_first();
  }
  if (const auto* ragged = a.get<Ragged>()) {
    const auto* other = b.get<Ragged>();
    return other != nullptr && have_one_layout(ragged->values(), other->values());
  }
  if (const auto* dict = a.get<Dict>()) {
    const auto* other = b.get<Dict>();
    if (other == nullptr || (dict->keys != other->keys && *dict->keys != *other->keys))
      return false;
  } else if (b.get<Tuple>() == nullptr) {
    return false;
  }
  return std::ranges::equal(*a.children(), *b.children(), have_one_layout);
}

Value gather_rows(Parts parts, Choices choices) {
  const Value& model = *parts.front();
  if (model.get<Array>() != nullptr) return gather_arrays(parts, choices);
  if (model.get<Ragged>() != nullptr) return gather_ragged(parts, choices);
  Value result = model;
  std::vector<const Value*> inner(parts.size());
  for (size_t index = 0; index < model.children()->size(); ++index) {
    for (size_t i = 0; i < parts.size(); ++i) inner[i] = &(*parts[i]->children())[index];
    (*result.children())[index] = gather_rows(inner, choices);
  }
  return result;
}

Value gather_rows(const Value& columns, std::span<const uint64_t> rows) {
  std::vector<RowChoice> choices;
  choices.reserve(rows.size());
  for (const uint64_t row : rows) choices.push_back({0, row});
  const Value* only = &columns;
  return gather_rows({&only, 1}, choices);
}

}  // namespace feedline
