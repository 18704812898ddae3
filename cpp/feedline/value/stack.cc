#include "feedline/value/stack.h"

#include <cstring>
#include <numeric>

#include "feedline/memory/streaming_copy.h"
#include "feedline/value/evening.h"
#include "feedline/value/gather.h"
#include "feedline/value/objects.h"

namespace feedline {
namespace {

// Copies an array into the corner of a larger block, and pads the rest. No byte is written twice.
class CornerCopy {
 public:
  // Pads the blocks that are the rows of `batch`, with the number that `values` has for `key`.
  CornerCopy(const Array& batch, const PadValues& values, std::string_view key, PadSide side)
      : outer_(batch.shape().without_first()),
        strides_(contiguous_strides(batch.dtype(), outer_)),
        filler_(batch.dtype(), {batch.dtype() == DType::kString ? 0 : kFillerItems}),
        side_(side),
        streams_(batch.dtype() != DType::kString && batch.nbytes() >= kWorthStreaming) {
    values.fill(key, filler_);
  }

  void operator()(const Array& from, char* to) const {
    if (from.size() == 0) {
      pad(to, outer_[0] * strides_[0]);
    } else {
      copy(from.shape(), 0, from.data(), to);
    }
    if (streams_) finish_streaming();
  }

 private:
  static constexpr int64_t kFillerItems = 1024;

  // Returns the end of what it has read.
  const char* copy(const Shape& inner, size_t axis, const char* from, char* to) const {
    const size_t used = inner[axis] * strides_[axis];
    const size_t unused = outer_[axis] * strides_[axis] - used;
    const bool pads_ahead = axis == 0 && side_ == PadSide::kLeft;
    pad(pads_ahead ? to : to + used, unused);
    if (pads_ahead) to += unused;
    if (std::equal(inner.begin() + axis + 1, inner.end(), outer_.begin() + axis + 1)) {
      write(from, to, used);
      from += used;
    } else {
      for (int64_t i = 0; i < inner[axis]; ++i)
        from = copy(inner, axis + 1, from, to + i * strides_[axis]);
    }
    return from;
  }

  void pad(char* to, size_t bytes) const {
    if (filler_.dtype() == DType::kString) return;  // they start empty
    for (size_t done = 0, step = filler_.nbytes(); done < bytes; done += step) {
      write(filler_.data(), to + done, std::min(step, bytes - done));
    }
  }

  void write(const char* from, char* to, size_t bytes) const {
    if (streams_) return copy_streaming(to, from, bytes);
    copy_items(filler_.dtype(), from, to, bytes / item_size(filler_.dtype()));
  }

  const Shape outer_;
  const Shape strides_;
  const Array filler_;  // repeated as often as need be
  const PadSide side_;
  const bool streams_;
};

bool stays_ragged(std::string_view path, const StackOptions& options) {
  if (options.padding == nullptr || options.padding->kind <= Padding::Kind::kFixed) return true;
  return std::ranges::any_of(options.ragged_keys, [path](const std::string& key) {
    return key.empty() || lies_under(path, key);
  });
}

Array padded_rows(const Ragged& rows, const PadValues& values, std::string_view key, PadSide side) {
  const auto* inner = rows.values().get<Ragged>();
  const Array steps = inner != nullptr ? padded_rows(*inner, values, key, PadSide::kRight)
                                       : rows.values().as_array();
  const auto* splits = rows.row_splits.data<int64_t>();
  int64_t longest = 0;
  for (int64_t row = 0; row < rows.length(); ++row)
    longest = std::max(longest, splits[row + 1] - splits[row]);
  const Shape shape = Shape{rows.length(), longest} + steps.shape().without_first();
  if (rows.length() * longest == steps.shape()[0]) return steps.reshaped(shape);

  Array result(steps.dtype(), shape);
  const CornerCopy copy_into_corner(result, values, key, side);
  for (int64_t row = 0; row < rows.length(); ++row)
    copy_into_corner(steps.rows(splits[row], splits[row + 1]), result.row(row).data());
  match_empty_strings(result);
  return result;
}

void pad_ragged_at(const std::string& path, Value& value, const StackOptions& options) {
  if (std::vector<Value>* children = value.children()) {
    for (size_t index = 0; index < children->size(); ++index) {
      const std::string name = value.child_name(index);
      const std::string inner = path.empty() ? name : concat(path, "/", name);
      under_key(name, [&] { pad_ragged_at(inner, (*children)[index], options); });
    }
  } else if (const auto* rows = value.get<Ragged>(); rows && !stays_ragged(path, options)) {
    Array padded = padded_rows(*rows, options.padding->values, path, options.padding->side);
    padded.set_varlen(false);
    value = std::move(padded);
  }
}

class Stacker {
 public:
  explicit Stacker(const StackOptions& options)
      : options_(options), padding_(options.padding ? *options.padding : kNoPadding) {}

  // It leaves `column` with any content.
  Value stack(Column& column) const {
    std::vector<Value> evened;
    even_out(column, evened);
    if (const auto missing = std::ranges::find_if(column, &is_missing); missing != column.end()) {
      const auto model = std::ranges::find_if_not(column, &is_missing);
      if (model == column.end()) return none();
      mismatch(column, missing - column.begin(), **model, "; filter such rows, or give a value");
    }
    const Value& first = *column.front();
    if (first.children() != nullptr) return stack_children(column);
    if (first.get<Bytes>() != nullptr) return stack_bytes(column);
    const auto is_ragged = [this](const Value* value) {
      const auto* array = value->get<Array>();
      if (array == nullptr) return value->get<Ragged>() != nullptr;
      return array->varlen() && stays_ragged(path_, options_);
    };
    const uint8_t time_unit = common_time_unit(column);
    if (std::any_of(column.begin(), column.end(), is_ragged)) return stack_ragged(column);
    Array stacked = stack_arrays(column);
    stacked.set_time_unit(time_unit);
    return stacked;
  }

 private:
  static bool is_missing(const Value* value) { return is_none(*value); }

  [[noreturn]] void refuse(size_t row, const std::string& reason) const {
    if (!options_.place_of) reject(reason);
    throw Error(Code::kInvalidArgument, reason + ". With collate=, you join the rows yourself",
                options_.place_of(row));
  }

  [[noreturn]] void mismatch(const Column& column, size_t row, const Value& model,
                             std::string_view advice = "") const {
    refuse(row, concat("cannot batch ", *column[row], " with ", model, advice));
  }

  uint8_t common_time_unit(const Column& column) const {
    uint8_t unit = 0;
    for (size_t row = 0; row < column.size(); ++row) {
      const auto* array = column[row]->get<Array>();
      if (array == nullptr || array->time_unit() == 0) continue;
      if (unit != 0 && unit != array->time_unit())
        refuse(row, "cannot batch times of different units; give them one with astype");
      unit = array->time_unit();
    }
    return unit;
  }

  template <class T>
  const T& expect(const Column& column, size_t row) const {
    const T* value = column[row]->get<T>();
    if (value == nullptr) mismatch(column, row, *column.front());
    return *value;
  }

  const Value* child(const Column& column, size_t row, size_t index) const {
    const Value& first = *column.front();
    const std::vector<Value>* items = column[row]->children();
    if (items == nullptr || items->size() != first.children()->size()) mismatch(column, row, first);
    const auto* model = first.get<Dict>();
    if (model == nullptr) return &expect<Tuple>(column, row).items[index];
    const auto& dict = expect<Dict>(column, row);
    const std::string& key = (*model->keys)[index];
    if (dict.keys == model->keys || (*dict.keys)[index] == key) return &dict.items[index];
    const Value* found = dict.find(key);
    if (found == nullptr) mismatch(column, row, first);
    return found;
  }

  Value stack_children(const Column& column) const {
    for (size_t row = 0; row < column.size(); ++row) {
      if (const auto* tuple = column[row]->get<Tuple>(); tuple != nullptr && tuple->is_list)
        refuse(row, concat("cannot batch ", *column[row], "; give them one shape first"));
    }
    Value result = *column.front();
    std::vector<Value>& items = *result.children();
    Column inner(column.size());
    for (size_t row = 0; row < column.size() && items.empty(); ++row) {
      const std::vector<Value>* other = column[row]->children();
      if (other == nullptr || !other->empty()) mismatch(column, row, result);
    }
    for (size_t index = 0; index < items.size(); ++index) {
      for (size_t row = 0; row < column.size(); ++row) inner[row] = child(column, row, index);
      const std::string name = result.child_name(index);
      const size_t outer = path_.size();
      path_.append(outer > 0 ? "/" : "").append(name);
      items[index] = under_key(name, [&] { return stack(inner); });
      path_.resize(outer);
    }
    return result;
  }

  Array stack_bytes(const Column& column) const {
    Array result(DType::kString, {std::ssize(column)});
    for (size_t row = 0; row < column.size(); ++row) {
      result.data<Bytes>()[row] = expect<Bytes>(column, row);
    }
    return result;
  }

  // The row that sets the dtype and rank. An empty list has neither, so it yields to any other, and
  // what an op made of one yields its dtype.
  const Array& model_of(const Column& column) const {
    const Array* model = &expect<Array>(column, 0);
    for (size_t row = 0; row < column.size(); ++row) {
      const auto& array = expect<Array>(column, row);
      if (array.rank() == 0 || array.shape()[0] != 0) return array;
      if (model->shape() == Shape{0}) model = &array;
    }
    return *model;
  }

  // Whether the row has the model's dtype and rank; false for an empty list that does not.
  bool check_kind(const Column& column, size_t row, const Array& model) const {
    const auto& array = expect<Array>(column, row);
    if (array.dtype() == model.dtype() && array.rank() == model.rank()) return true;
    const bool fits =
        model.rank() > 0 &&
        (array.shape() == Shape{0} || array.shape() == Shape{0} + model.shape().without_first());
    if (!fits) mismatch(column, row, model);
    return false;
  }

  bool holds_sequences(const Column& column) const {
    const auto is_varlen = [](const Value* value) { return value->get<Array>()->varlen(); };
    if (path_ == padding_.boundary->key || padding_.values.names(path_) ||
        std::ranges::any_of(column, is_varlen))
      return true;
    for (size_t row = 0; row < column.size(); ++row) {
      if (length_of(*column[row]) == length_of(*column.front())) continue;
      mismatch(column, row, *column.front(),
               "; for pad_to_boundary to pad it, name it in pad_value");
    }
    return false;
  }

  int64_t length_at_boundary(int64_t longest) const {
    const auto& [key, length] = *padding_.boundary;
    if (longest <= length) return length;
    reject("a sequence of ", longest, " is longer than the ", length,
           " of its bucket, which goes by ", quote(key));
  }

  Array stack_arrays(const Column& column) const {
    const Array& model = model_of(column);
    Shape largest = model.shape();
    bool equal = true;
    bool in_place = model.owner().size() == model.nbytes() * column.size();
    const size_t model_bytes = model.nbytes();
    for (size_t row = 0; row < column.size(); ++row) {
      const bool alike = check_kind(column, row, model);
      const Array& array = *column[row]->get<Array>();
      in_place = in_place && array.data() == model.owner().data() + row * model_bytes;
      if (array.shape() == model.shape()) continue;
      if (padding_.kind == Padding::Kind::kNone) {
        mismatch(column, row, model, "; pass dynamic_pad=True, or name the key in ragged=");
      }
      equal = false;
      for (size_t axis = 0; alike && axis < largest.rank(); ++axis) {
        largest[axis] = std::max(largest[axis], array.shape()[axis]);
      }
    }
    if (padding_.boundary && largest.rank() > 0 && holds_sequences(column)) {
      largest[0] = length_at_boundary(largest[0]);
      equal = equal && largest == model.shape();
    }
    const Shape shape = Shape{std::ssize(column)} + largest;
    if (equal && in_place) return {model.dtype(), shape, model.owner(), model.data()};

    Array result(model.dtype(), shape);
    const size_t count = largest.count();
    const size_t row_bytes = count * item_size(model.dtype());
    if (!equal) return padded(column, std::move(result));
    for (size_t row = 0; row < column.size(); ++row) {
      copy_items(model.dtype(), column[row]->get<Array>()->data(), result.data() + row * row_bytes,
                 count);
    }
    match_empty_strings(result);  // a row may have been padded by itself, with nothing to go by
    return result;
  }

  Array padded(const Column& column, Array result) const {
    const CornerCopy copy_into_corner(result, padding_.values, path_, padding_.side);
    for (int64_t row = 0; row < std::ssize(column); ++row) {
      copy_into_corner(*column[row]->get<Array>(), result.row(row).data());
    }
    match_empty_strings(result);
    return result;
  }

  Ragged stack_ragged(const Column& column) const {
    Value values = concatenate(column);
    std::vector<int64_t> lengths;
    for (const Value* value : column) {
      const auto* ragged = value->get<Ragged>();
      lengths.push_back(ragged != nullptr ? ragged->length() : value->get<Array>()->shape()[0]);
    }
    return {std::move(values), splits_of(lengths)};
  }

  // Joins along the existing first axis.
  Value concatenate(const Column& column) const {
    if (column.front()->get<Ragged>() == nullptr) return concatenate_arrays(column);
    Column inner;
    std::vector<int64_t> lengths;
    for (size_t row = 0; row < column.size(); ++row) {
      const auto& ragged = expect<Ragged>(column, row);
      const auto* splits = ragged.row_splits.data<int64_t>();
      for (int64_t i = 0; i < ragged.length(); ++i) lengths.push_back(splits[i + 1] - splits[i]);
      inner.push_back(&ragged.values());
    }
    return Ragged(concatenate(inner), splits_of(lengths));
  }

  Array concatenate_arrays(const Column& column) const {
    const Array& model = model_of(column);
    if (model.rank() == 0) reject("a scalar cannot be ragged");
    Shape shape = model.shape();
    shape[0] = 0;
    for (size_t row = 0; row < column.size(); ++row) {
      if (!check_kind(column, row, model)) continue;
      const Shape& own = column[row]->get<Array>()->shape();
      if (own.without_first() != shape.without_first()) {
        mismatch(column, row, model, "; ragged rows may differ only in their first axis");
      }
      shape[0] += own[0];
    }
    Array result(model.dtype(), shape);
    char* to = result.data();
    for (const Value* value : column) {
      const Array& array = *value->get<Array>();
      copy_items(model.dtype(), array.data(), to, array.size());
      to += array.nbytes();
    }
    return result;
  }

  static inline const Padding kNoPadding;

  const StackOptions& options_;
  const Padding& padding_;
  mutable std::string path_;  // of the column that is being stacked
};

bool are_alike(const Value& a, const Value& b) {
  if (a.get<Bytes>() != nullptr) return b.get<Bytes>() != nullptr && !is_object(b);
  if (a.get<Ragged>() != nullptr) return have_one_layout(a, b);
  if (const auto* array = a.get<Array>()) {
    const auto* other = b.get<Array>();
    if (other == nullptr || other->varlen() != array->varlen() || other->rank() != array->rank() ||
        other->dtype() != array->dtype() || array->rank() == Shape::kMaxRank || other->yields() ||
        other->time_unit() != 0) {
      return false;
    }
    return array->varlen() ? array->rank() > 0 && have_one_layout(a, b)
                           : array->shape() == other->shape();
  }
  const auto* dict = a.get<Dict>();
  const auto* other = b.get<Dict>();
  const bool same_keys = dict == nullptr ? b.get<Tuple>() != nullptr && !b.get<Tuple>()->is_list
                                         : other != nullptr && (dict->keys == other->keys ||
                                                                *dict->keys == *other->keys);
  return same_keys && std::ranges::equal(*a.children(), *b.children(), are_alike);
}

}  // namespace

bool stack_is_reversible(std::span<const Value> rows) {
  return std::ranges::all_of(rows, [&](const Value& row) { return are_alike(rows.front(), row); });
}

Value stack(std::span<const Value> rows, const StackOptions& options) {
  Column column;
  column.reserve(rows.size());
  for (const Value& row : rows) column.push_back(&row);
  return Stacker(options).stack(column);
}

void pad_ragged(Value& batch, const StackOptions& options) {
  if (options.padding != nullptr && options.padding->kind == Padding::Kind::kAll)
    pad_ragged_at("", batch, options);
}

Array splits_of(std::span<const int64_t> lengths) {
  Array splits(DType::kInt64, {std::ssize(lengths) + 1});
  splits.data<int64_t>()[0] = 0;
  std::partial_sum(lengths.begin(), lengths.end(), splits.data<int64_t>() + 1);
  return splits;
}

}  // namespace feedline
