#include "feedline/value/evening.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "feedline/value/cast.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline {
namespace {

// Null for an empty list too, which has no dtype of its own.
const Array* numbers_in(const Value* value) {
  const auto* array = value->get<Array>();
  const bool counts = array != nullptr && array->dtype() != DType::kString &&
                      !(array->is_literal() && array->size() == 0);
  return counts ? array : nullptr;
}

bool keeps_numbers(const Array& array, DType dtype) {
  if (array.dtype() == dtype) return true;
  if (is_float(array.dtype()) && !is_float(dtype)) return false;
  try {
    const Array back = exact_cast(exact_cast(array, dtype), array.dtype());
    return std::equal(array.data(), array.data() + array.nbytes(), back.data());
  } catch (const Error&) {
    return false;
  }
}

// Nothing if the dtypes agree already, or cannot be made to.
std::optional<DType> common_dtype(const Column& column) {
  std::optional<DType> first;
  std::optional<DType> fixed;  // of those that do not yield
  bool differ = false;
  for (const Value* value : column) {
    const Array* array = numbers_in(value);
    if (array == nullptr) continue;
    if (!first) first = array->dtype();
    differ = differ || array->dtype() != first;
    if (array->yields()) continue;
    if (fixed && fixed != array->dtype()) return std::nullopt;
    fixed = array->dtype();
  }
  if (!differ) return std::nullopt;
  for (const DType dtype :
       {fixed.value_or(DType::kInt64), DType::kInt64, DType::kUint64, DType::kFloat64}) {
    const auto fits = [dtype](const Value* value) {
      return numbers_in(value) == nullptr || keeps_numbers(*numbers_in(value), dtype);
    };
    if (std::ranges::all_of(column, fits)) return dtype;
  }
  return std::nullopt;
}

Array retyped(const Array& array, DType dtype) {
  Array result = cast(array, dtype);
  result.set_varlen(array.varlen());
  result.set_literal(array.is_literal());
  return result;
}

// What stands for None beside `model`; None if nothing does.
Value missing_beside(const Value& model) {
  if (const auto* bytes = model.get<Bytes>(); bytes && bytes->kind() == Bytes::Kind::kText)
    return Bytes().as(Bytes::Kind::kText);
  const auto* array = model.get<Array>();
  if (array == nullptr || !is_float(array->dtype()) || array->varlen()) return none();
  const Array nans(DType::kFloat64, array->shape());
  std::ranges::fill(nans.items<double>(), NAN);
  return cast(nans, array->dtype());
}

bool is_empty_list(const Value& value) {
  const auto* array = value.get<Array>();
  return array != nullptr && array->is_literal() && array->shape() == Shape{0};
}

// What an empty list is beside `lists`, a dict that a list of dicts has become.
std::optional<Value> emptied(const Value& lists) {
  bool are_lists = lists.get<Dict>() != nullptr;
  for_each_leaf(lists, [&](const Value& leaf) {
    const auto* array = leaf.get<Array>();
    are_lists &= array != nullptr ? array->varlen() : leaf.get<Ragged>() != nullptr;
  });
  if (!are_lists) return std::nullopt;
  Value empty = slice_rows(lists, 0, 0);
  for_each_leaf(empty, [](Value& leaf) {
    if (auto* array = leaf.get<Array>()) array->set_varlen(true);
  });
  return empty;
}

Ragged as_ragged(const Array& array) {
  const std::vector<int64_t> lengths(array.shape()[0], array.shape()[1]);
  const Shape steps = Shape{array.shape()[0] * array.shape()[1]} + array.shape().without_first(2);
  return {array.reshaped(steps), splits_of(lengths)};
}

bool is_list(const Value& value) {
  return value.get<Tuple>() != nullptr && value.get<Tuple>()->is_list;
}

// A `Ragged` counts with all its axes.
std::pair<DType, size_t> dtype_and_rank(const Value& leaf) {
  if (const auto* array = leaf.get<Array>()) return {array->dtype(), array->rank()};
  const auto* ragged = leaf.get<Ragged>();
  if (ragged == nullptr) return {DType::kString, 0};
  const auto [dtype, rank] = dtype_and_rank(ragged->values());
  return {dtype, rank + 1};
}

bool are_of_one_kind(std::span<const Value> items) {
  const auto model = std::ranges::find_if_not(items, is_empty_list);
  return model == items.end() || std::ranges::all_of(items, [&](const Value& item) {
           if (item.children() != nullptr || is_object(item)) return false;
           if (is_empty_list(item)) return dtype_and_rank(*model).second > 0;
           return dtype_and_rank(item) == dtype_and_rank(*model);
         });
}

// A key that some of the dicts lack is None there.
Dict dict_of_lists(std::span<const Value> dicts) {
  Dict lists;
  for (const Value& one : dicts) {
    for (const std::string& key : *one.get<Dict>()->keys) {
      if (lists.find(key) != nullptr) continue;
      std::vector<Value> column;
      for (const Value& other : dicts) {
        const Value* found = other.get<Dict>()->find(key);
        column.push_back(found != nullptr ? *found : none());
      }
      Value list = under_key(key, [&] { return from_list(std::move(column)); });
      if (auto* array = list.get<Array>()) array->set_varlen(true);
      lists.set(key, std::move(list));
    }
  }
  if (!lists.keys) lists.keys = make_keys({});
  return lists;
}

// Only what Python wrote out is evened: a NumPy float beside an int is a sample and its label.
void even_out_literals(std::vector<Value>& items) {
  const auto is_literal = [](const Value& item) {
    return item.get<Bytes>() != nullptr || (item.get<Array>() && item.get<Array>()->is_literal());
  };
  if (!std::ranges::all_of(items, is_literal)) return;
  Column column;
  for (const Value& item : items) column.push_back(&item);
  std::vector<Value> storage;
  even_out(column, storage);
  for (size_t i = 0; i < items.size(); ++i) items[i] = Value(*column[i]);
  if (std::ranges::any_of(items, is_none)) {
    fail(Code::kType,
         "a list holds None, for which only floats and text have a stand-in; give it a value, or "
         "batch with collate=");
  }
}

}  // namespace

void even_out(Column& column, std::vector<Value>& storage) {
  const auto replace = [&](const Value*& value, Value by) {
    storage.reserve(3 * column.size());  // so that nothing in it ever moves
    value = &storage.emplace_back(std::move(by));
  };
  if (const std::optional<DType> dtype = common_dtype(column)) {
    for (const Value*& value : column) {
      if (const Array* array = numbers_in(value)) replace(value, retyped(*array, *dtype));
    }
  }
  const auto model = std::ranges::find_if(column, [](auto* value) { return !is_none(*value); });
  const auto dict = std::ranges::find_if(column, [](const Value* one) { return one->get<Dict>(); });
  const bool has_ragged =
      std::ranges::any_of(column, [](const Value* one) { return one->get<Ragged>() != nullptr; });
  for (const Value*& value : column) {
    const auto* array = value->get<Array>();
    if (is_none(*value) && model != column.end()) replace(value, missing_beside(**model));
    if (has_ragged && array && array->rank() > 1) replace(value, as_ragged(*array));
    if (dict == column.end() || !is_empty_list(*value)) continue;
    if (std::optional<Value> empty = emptied(**dict)) replace(value, std::move(*empty));
  }
}

Value from_list(std::vector<Value> items) {
  const auto all = [&](const auto& test) { return std::ranges::all_of(items, test); };
  if (all([](const Value& item) { return item.get<Dict>() != nullptr; }))
    return dict_of_lists(items);
  if (all(is_none)) return none();
  even_out_literals(items);
  if (std::ranges::any_of(items, is_list)) return Tuple{std::move(items), /*is_list=*/true};
  if (!are_of_one_kind(items)) return Tuple{std::move(items)};

  const Array* first = items.front().get<Array>();
  const auto is_literal = [](const Value& item) {
    return item.get<Array>() == nullptr || item.get<Array>()->is_literal();
  };
  const bool is_dense = all([&](const Value& item) {
    const auto* array = item.get<Array>();
    return item.get<Bytes>() != nullptr || (first && array && array->shape() == first->shape());
  });
  const bool are_sequences =
      all([&](const Value& item) { return is_literal(item) || item.get<Array>()->rank() == 1; });
  if (!is_dense && !are_sequences) return Tuple{std::move(items), /*is_list=*/true};
  const bool stays_literal = first != nullptr && all(is_literal);
  for (Value& item : items) {
    if (auto* array = item.get<Array>()) array->set_varlen(!is_dense);
  }
  Value stacked = stack(items);
  if (auto* array = stacked.get<Array>()) array->set_literal(stays_literal);
  return stacked;
}

}  // namespace feedline
