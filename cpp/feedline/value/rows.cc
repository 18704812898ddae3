#include "feedline/value/rows.h"

#include <optional>

#include "feedline/value/objects.h"

namespace feedline {
namespace {

const std::vector<Value>* listed_in(const Value& value) {
  const auto* tuple = value.get<Tuple>();
  return tuple != nullptr && tuple->is_list ? &tuple->items : nullptr;
}

int64_t length_of_leaf(const Value& leaf) {
  if (const std::vector<Value>* listed = listed_in(leaf)) return std::ssize(*listed);
  if (const auto* ragged = leaf.get<Ragged>()) return ragged->length();
  const auto* array = leaf.get<Array>();
  if (array == nullptr || array->rank() == 0)
    reject("expected rows along a first axis, got ", leaf);
  return array->shape()[0];
}

void agree_on_length(const Value& value, std::optional<int64_t>& length) {
  if (is_none(value)) return;
  if (const std::vector<Value>* children = value.children(); children && !listed_in(value)) {
    for (size_t i = 0; i < children->size(); ++i) {
      under_key(value.child_name(i), [&] { agree_on_length((*children)[i], length); });
    }
    return;
  }
  const int64_t own = length_of_leaf(value);
  if (length && *length != own) reject("it has ", own, " rows, but those before it have ", *length);
  length = own;
}

// A value of the same structure, with `change(leaf)` for each leaf but None. A list is a leaf.
template <class Change>
Value map_leaves(const Value& value, const Change& change) {
  const std::vector<Value>* children = value.children();
  if (children == nullptr || listed_in(value)) return is_none(value) ? value : change(value);
  std::vector<Value> items;
  items.reserve(children->size());
  for (const Value& child : *children) items.push_back(map_leaves(child, change));
  if (const auto* dict = value.get<Dict>()) return Dict{dict->keys, std::move(items)};
  return Tuple{std::move(items)};
}

}  // namespace

int64_t row_count(const Value& value) {
  std::optional<int64_t> length;
  agree_on_length(value, length);
  if (!length) reject("expected rows along a first axis, got ", value);
  return *length;
}

Value row_of(const Value& value, int64_t index) {
  return map_leaves(value, [index](const Value& leaf) -> Value {
    if (const std::vector<Value>* listed = listed_in(leaf)) return (*listed)[index];
    const auto* ragged = leaf.get<Ragged>();
    if (ragged == nullptr) return leaf.get<Array>()->row(index);
    const auto* splits = ragged->row_splits.data<int64_t>();
    Value row = slice_rows(ragged->values(), splits[index], splits[index + 1]);
    if (auto* array = row.get<Array>()) array->set_varlen(true);
    return row;
  });
}

Value slice_rows(const Value& value, int64_t begin, int64_t end) {
  return map_leaves(value, [begin, end](const Value& leaf) -> Value {
    if (const std::vector<Value>* listed = listed_in(leaf))
      return Tuple{{listed->begin() + begin, listed->begin() + end}, /*is_list=*/true};
    const auto* ragged = leaf.get<Ragged>();
    if (ragged == nullptr) return leaf.get<Array>()->rows(begin, end);
    const auto* old_splits = ragged->row_splits.data<int64_t>();
    Array splits = ragged->row_splits.rows(begin, end + 1).copy();
    for (int64_t& split : splits.items<int64_t>()) split -= old_splits[begin];
    return Ragged(slice_rows(ragged->values(), old_splits[begin], old_splits[end]), splits);
  });
}

Array even_array(const Value& value) {
  const auto* ragged = value.get<Ragged>();
  if (ragged == nullptr) return value.as_array();
  const auto splits = ragged->row_splits.items<int64_t>();
  const int64_t length = ragged->length() > 0 ? splits[1] : 0;
  for (int64_t row = 1; row < ragged->length(); ++row) {
    if (const int64_t own = splits[row + 1] - splits[row]; own != length) {
      reject("expected an array or equally long lists, but list 0 has ", length, " items and list ",
             row, " has ", own);
    }
  }
  const Array values = even_array(ragged->values());
  Array array = values.reshaped(Shape{ragged->length(), length} + values.shape().without_first());
  array.set_varlen(true);
  return array;
}

Array array_with_rows(const Value& value) {
  Array array = even_array(value);
  if (array.rank() == 0) reject("expected rows along a first axis, got ", value);
  return array;
}

SequenceColumn::SequenceColumn(const Array& values, const int64_t* splits, int64_t count)
    : values_(&values),
      splits_(splits),
      count_(count),
      step_shape_(values.shape().without_first(splits != nullptr ? 1 : 2)),
      step_items_(step_shape_.count()) {}

std::optional<SequenceColumn> SequenceColumn::of(const Value& column) {
  if (const auto* array = column.get<Array>(); array != nullptr && array->rank() >= 2) {
    return SequenceColumn(*array, nullptr, array->shape()[0]);
  }
  const auto* ragged = column.get<Ragged>();
  const Array* values = ragged != nullptr ? ragged->values().get<Array>() : nullptr;
  if (values == nullptr) return std::nullopt;
  return SequenceColumn(*values, ragged->row_splits.data<int64_t>(), ragged->length());
}

}  // namespace feedline
