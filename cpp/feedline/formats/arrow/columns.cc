#include "feedline/formats/arrow/columns.h"

#include <utility>

#include "feedline/formats/arrow/decimal.h"
#include "feedline/value/utf8.h"

namespace feedline {
namespace {

using Kind = ArrowField::Kind;

// A stretch of rows that are all valid, all null, or the items of a list's default.
struct Stretch {
  enum class From : uint8_t { kArray, kNulls, kListFill };

  int64_t size() const { return end - begin; }

  From from;
  const ArrowArray* array;  // for kArray only
  int64_t begin;            // with the array's offset added
  int64_t end;
};
using From = Stretch::From;

// Joins neighbours as they are added, so that whole lists are copied at once.
class Stretches {
 public:
  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }
  int64_t rows() const { return rows_; }

  void add_nulls(int64_t count) { add({From::kNulls, nullptr, 0, count}); }
  void add_list_fill(int64_t count) { add({From::kListFill, nullptr, 0, count}); }

  // Adds the rows [begin, end) of `array`, and sets its nulls apart.
  void add_rows(const ArrowField& field, const ArrowArray& array, int64_t begin, int64_t end) {
    if (begin < 0 || end < begin || end > array.length) {
      throw Error(Code::kDataLoss,
                  "the data is damaged: an offset or an index leads outside its array",
                  {.key = field.key});
    }
    if (field.kind == Kind::kNull) return add_nulls(end - begin);
    begin += array.offset;
    end += array.offset;
    if (field.kind == Kind::kRuns) return add({From::kArray, &array, begin, end});  // no buffers
    const auto* validity = static_cast<const uint8_t*>(array.buffers[0]);
    if (array.null_count == 0 || validity == nullptr)
      return add({From::kArray, &array, begin, end});
    for (int64_t row = begin; row < end; ++row) {
      bit_at(validity, row) ? add({From::kArray, &array, row, row + 1}) : add_nulls(1);
    }
  }

  static bool bit_at(const uint8_t* bits, int64_t index) {
    return (bits[index >> 3] >> (index & 7) & 1) != 0;
  }

 private:
  void add(const Stretch& next) {
    if (next.size() == 0) return;
    rows_ += next.size();
    Stretch* last = all_.empty() || all_.back().from != next.from ? nullptr : &all_.back();
    const bool continues = last != nullptr && last->array == next.array && last->end == next.begin;
    if (continues || (last != nullptr && next.from == From::kNulls)) {
      last->end += next.size();
    } else {
      all_.push_back(next);
    }
  }

  std::vector<Stretch> all_;
  int64_t rows_ = 0;
};

const char* buffer_of(const ArrowArray& array, size_t index) {
  return static_cast<const char*>(array.buffers[index]);
}

int64_t offset_at(const ArrowArray& array, size_t buffer, int64_t width, int64_t row) {
  const char* at = buffer_of(array, buffer) + row * width;
  return width == 4 ? load<int32_t>(at) : load<int64_t>(at);
}

std::string_view string_at(const ArrowField& field, const ArrowArray& array, int64_t row) {
  if (field.kind == Kind::kFixedStrings)
    return {buffer_of(array, 1) + row * field.width, static_cast<size_t>(field.width)};
  if (field.kind == Kind::kStrings) {
    const int64_t begin = offset_at(array, 1, field.width, row);
    const int64_t end = offset_at(array, 1, field.width, row + 1);
    // The last offset is all that tells how long the data is.
    const int64_t last = offset_at(array, 1, field.width, array.offset + array.length);
    if (begin >= 0 && begin <= end && end <= last)
      return {buffer_of(array, 2) + begin, static_cast<size_t>(end - begin)};
  } else {
    // A view is a size, and then a short string itself, or else a prefix, a buffer and an offset.
    constexpr int64_t kViewBytes = 16;
    constexpr int64_t kLongestInline = 12;
    const char* view = buffer_of(array, 1) + row * kViewBytes;
    const int64_t size = load<int32_t>(view);
    if (size >= 0 && size <= kLongestInline) return {view + 4, static_cast<size_t>(size)};
    const int64_t buffer = load<int32_t>(view + 8);
    const int64_t offset = load<int32_t>(view + 12);
    // The data buffers follow the first two, and a last one holds their sizes.
    if (size >= 0 && buffer >= 0 && buffer < array.n_buffers - 3 && offset >= 0 &&
        offset + size <= offset_at(array, array.n_buffers - 1, 8, buffer)) {
      return {buffer_of(array, 2 + buffer) + offset, static_cast<size_t>(size)};
    }
  }
  throw Error(Code::kDataLoss, "the data is damaged: a string lies outside its buffer",
              {.key = field.key});
}

Bytes take_string(const ArrowField& field, std::string_view string) {
  if (field.is_text && !is_utf8(string)) {
    throw Error(Code::kInvalidArgument, describe_bad_utf8(string),
                field.key.empty() ? Place() : Place{.key = field.key});
  }
  Bytes taken = string.empty()  ? Bytes()
                : field.borrows ? Bytes({}, string)
                                : Bytes::copy_of(string);
  if (field.is_text) taken.set_kind(Bytes::Kind::kText);
  return taken;
}

void copy_valid(const ArrowField& field, const Stretch& rows, char* to) {
  const ArrowArray& array = *rows.array;
  if (field.kind == Kind::kNumbers && std::cmp_equal(field.width, item_size(field.dtype))) {
    std::memcpy(to, buffer_of(array, 1) + rows.begin * field.width, rows.size() * field.width);
    return;
  }
  for (int64_t row = rows.begin, i = 0; row < rows.end; ++row, ++i) {
    if (field.kind == Kind::kNumbers) {
      store<int64_t>(to + i * 8, load<int32_t>(buffer_of(array, 1) + row * 4));
    } else if (field.kind == Kind::kDecimals) {
      const std::string_view integer(buffer_of(array, 1) + row * field.width, field.width);
      store<double>(to + i * 8, decimal_to_double(integer, field.scale));
    } else if (field.kind == Kind::kBits) {
      to[i] = Stretches::bit_at(static_cast<const uint8_t*>(array.buffers[1]), row) ? 1 : 0;
    } else {
      reinterpret_cast<Bytes*>(to)[i] = take_string(field, string_at(field, array, row));
    }
  }
}

std::optional<Array> borrowed_numbers(const ArrowField& field, const Stretches& stretches) {
  const bool may_borrow = field.borrows && field.kind == Kind::kNumbers &&
                          std::cmp_equal(field.width, item_size(field.dtype));
  if (!may_borrow || stretches.end() - stretches.begin() != 1) return std::nullopt;
  const Stretch& rows = *stretches.begin();
  if (rows.from != From::kArray) return std::nullopt;
  const char* data = buffer_of(*rows.array, 1) + rows.begin * field.width;
  if (reinterpret_cast<uintptr_t>(data) % field.width != 0) return std::nullopt;
  return Array(field.dtype, {rows.size()}, {}, const_cast<char*>(data));
}

Array leaf_column(const ArrowField& field, const Stretches& stretches) {
  if (std::optional<Array> borrowed = borrowed_numbers(field, stretches)) return *borrowed;
  Array column(field.dtype, {stretches.rows()});
  char* to = column.data();
  // Scattered rows are all asked for first, so that they arrive together.
  for (const Stretch& rows : stretches) {
    if (field.kind != Kind::kNumbers) break;
    if (rows.from == From::kArray)
      __builtin_prefetch(buffer_of(*rows.array, 1) + rows.begin * field.width);
  }
  for (const Stretch& rows : stretches) {
    if (rows.from == From::kArray) {
      copy_valid(field, rows, to);
    } else if (rows.from == From::kListFill && field.list_fill) {
      copy_items(field.dtype, field.list_fill->data(), to, rows.size());
    } else if (field.fill) {
      copy_strided(field.dtype, {rows.size()}, {0}, field.fill->data(), to);
    } else {
      throw Error(
          Code::kInvalidArgument,
          concat("the value is null, which ", field.dtype, " cannot hold; ", field.null_advice),
          field.key.empty() ? Place() : Place{.key = field.key});
    }
    to += rows.size() * item_size(field.dtype);
  }
  return column;
}

Value column_of(const ArrowField& field, const Stretches& stretches);

Dict struct_columns(const ArrowField& field, const Stretches& stretches) {
  Dict columns = {field.names, {}};
  for (const ArrowField& child : field.children) {
    Stretches inner;
    for (const Stretch& rows : stretches) {
      if (rows.from == From::kArray) {
        inner.add_rows(child, *rows.array->children[child.index], rows.begin, rows.end);
      } else {
        inner.add_nulls(rows.size());
      }
    }
    columns.items.push_back(column_of(child, inner));
  }
  return columns;
}

// Adds the items of one valid list to `items`.
void add_items(const ArrowField& list, const ArrowArray& array, int64_t row, Stretches& items) {
  int64_t begin = row * list.width;
  int64_t end = begin + list.width;
  if (list.kind != Kind::kFixedList) begin = offset_at(array, 1, list.width, row);
  if (list.kind == Kind::kList) end = offset_at(array, 1, list.width, row + 1);
  if (list.kind == Kind::kListViews &&
      __builtin_add_overflow(begin, offset_at(array, 2, list.width, row), &end))
    end = -1;
  items.add_rows(list.children.front(), *array.children[0], begin, end);
  if (list.length && end - begin != *list.length) {
    throw Error(
        Code::kInvalidArgument,
        concat("a list has ", end - begin, " items, but the tensor's shape says ", *list.length),
        {.key = list.key});
  }
}

// `lists` has a row for each tensor, with its items as they are stored.
Array as_tensors(const ArrowField::Tensor& tensor, const Array& lists) {
  const Shape rows = lists.shape().first(1);
  const Shape item = lists.shape().without_first(2);
  Array stored = lists.reshaped(rows + tensor.stored_shape + item);
  if (std::ranges::is_sorted(tensor.axes)) return stored;
  const Shape stored_strides = contiguous_strides(stored.dtype(), stored.shape());
  Shape shape = stored.shape();
  Shape strides = stored_strides;
  for (size_t axis = 0; axis < tensor.axes.rank(); ++axis) {
    shape[1 + axis] = stored.shape()[1 + tensor.axes[axis]];
    strides[1 + axis] = stored_strides[1 + tensor.axes[axis]];
  }
  Array result(stored.dtype(), shape);
  if (result.size() > 0) copy_strided(stored.dtype(), shape, strides, stored.data(), result.data());
  return result;
}

Value list_column(const ArrowField& field, const Stretches& stretches) {
  Stretches items;
  Array splits(DType::kInt64, {stretches.rows() + 1});
  int64_t* split = splits.data<int64_t>();
  *split = 0;
  for (const Stretch& rows : stretches) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      if (rows.from == From::kArray) {
        add_items(field, *rows.array, row, items);
      } else if (field.list_fill) {
        items.add_list_fill(static_cast<int64_t>(field.list_fill->size()));
      } else if (field.length) {
        items.add_nulls(*field.length);
      }
      *++split = items.rows();
    }
  }
  Value column = column_of(field.children.front(), items);
  for_each_leaf(column, [&](Value& leaf) {
    if (const auto* array = leaf.get<Array>(); array != nullptr && field.length) {
      const Array lists =
          array->reshaped(Shape{stretches.rows(), *field.length} + array->shape().without_first());
      leaf = field.tensor ? as_tensors(*field.tensor, lists) : lists;
    } else {
      leaf = Ragged(std::move(leaf), splits);
    }
  });
  return column;
}

// Each row is one of the values that its array holds apart. `entry_of(array, row)` gives those
// values, and the row's place among them.
template <class EntryOf>
Value encoded_column(const ArrowField& field, const Stretches& stretches, const EntryOf& entry_of) {
  const ArrowField& type = field.children.front();
  Stretches values;
  for (const Stretch& rows : stretches) {
    if (rows.from != From::kArray) {
      values.add_nulls(rows.size());
      continue;
    }
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const auto [entries, index] = entry_of(*rows.array, row);
      values.add_rows(type, *entries, index, index < INT64_MAX ? index + 1 : -1);
    }
  }
  return column_of(type, values);
}

Value dictionary_column(const ArrowField& field, const Stretches& stretches) {
  return encoded_column(field, stretches, [&](const ArrowArray& array, int64_t row) {
    const int64_t index =
        visit_numeric(field.dtype, [&]<class T>(std::type_identity<T>) -> int64_t {
          if constexpr (std::is_integral_v<T>)
            return load<T>(buffer_of(array, 1) + row * sizeof(T));
          return -1;
        });
    return std::pair(array.dictionary, index);
  });
}

// The number of the run that holds `row`, or that of all runs if none does.
int64_t run_of(const ArrowField& field, const ArrowArray& ends, int64_t row) {
  int64_t low = 0;
  for (int64_t high = ends.length; low < high;) {
    const int64_t middle = low + (high - low) / 2;
    const int64_t at = ends.offset + middle;
    const int64_t end = field.width == 2 ? load<int16_t>(buffer_of(ends, 1) + at * 2)
                                         : offset_at(ends, 1, field.width, at);
    if (end > row) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

Value column_of_runs(const ArrowField& field, const Stretches& stretches) {
  return encoded_column(field, stretches, [&](const ArrowArray& array, int64_t row) {
    return std::pair(array.children[1], run_of(field, *array.children[0], row));
  });
}

Value column_of(const ArrowField& field, const Stretches& stretches) {
  if (field.kind == Kind::kRuns) return column_of_runs(field, stretches);
  if (field.kind == Kind::kStruct) return struct_columns(field, stretches);
  if (field.kind == Kind::kDictionary) return dictionary_column(field, stretches);
  if (!field.children.empty()) return list_column(field, stretches);
  return leaf_column(field, stretches);
}

}  // namespace

Value arrow_columns(const ArrowField& field, std::span<const ArrowRun> runs) {
  Stretches stretches;
  for (const ArrowRun& run : runs) stretches.add_rows(field, *run.array, run.begin, run.end);
  return column_of(field, stretches);
}

}  // namespace feedline
