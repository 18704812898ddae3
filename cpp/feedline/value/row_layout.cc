#include "feedline/value/row_layout.h"

#include <algorithm>
#include <array>
#include <memory>

#include "feedline/memory/prefetch.h"
#include "feedline/value/gather.h"
#include "feedline/value/rows.h"

namespace feedline {
namespace {

// The bytes of one row if `leaf` is numbers of a fixed shape; otherwise nothing.
std::optional<size_t> fixed_row_bytes(const Value& leaf) {
  const auto* array = leaf.get<Array>();
  if (array == nullptr || array->dtype() == DType::kString) return std::nullopt;
  return array->shape().without_first().count() * item_size(array->dtype());
}

// Calls `copy(size)` with a size that is a constant to the compiler if it is a common one.
template <class Copy>
void with_size(size_t size, const Copy& copy) {
  if (size == 8) return copy(std::integral_constant<size_t, 8>());
  if (size == 4) return copy(std::integral_constant<size_t, 4>());
  if (size != 0) copy(size);
}

template <class Write>
void write_string(const Bytes& string, const Write& write) {
  const uint64_t header = string.header();
  write(&header, sizeof header);
  write(string.data(), string.size());
}

// Gives `write(data, size)` the packed form of the rows [begin, end) of a leaf, piece by piece.
template <class Write>
void write_leaf_rows(const Value& leaf, int64_t begin, int64_t end, const Write& write) {
  if (const auto* ragged = leaf.get<Ragged>()) {
    const auto* splits = ragged->row_splits.data<int64_t>();
    for (int64_t row = begin; row < end; ++row) {
      const int64_t length = splits[row + 1] - splits[row];
      write(&length, sizeof length);
    }
    return write_leaf_rows(ragged->values(), splits[begin], splits[end], write);
  }
  const Array& array = *leaf.get<Array>();
  size_t width = 1;
  for (size_t axis = 1; axis < array.rank(); ++axis) width *= array.shape()[axis];
  if (array.dtype() != DType::kString) {
    const size_t row_bytes = width * item_size(array.dtype());
    return write(array.data() + begin * row_bytes, (end - begin) * row_bytes);
  }
  for (size_t i = begin * width; i < end * width; ++i) write_string(array.data<Bytes>()[i], write);
}

// A leaf that is not numbers of a fixed shape.
class VaryingLeaf {
 public:
  explicit VaryingLeaf(const Value& leaf) : leaf_(leaf) {
    const auto* array = leaf.get<Array>();
    if (array != nullptr && array->rank() == 1) strings_ = array->data<Bytes>();
  }

  template <class Write>
  void write_row(int64_t row, const Write& write) const {
    strings_ != nullptr ? write_string(strings_[row], write)
                        : write_leaf_rows(leaf_, row, row + 1, write);
  }

 private:
  const Value& leaf_;
  const Bytes* strings_ = nullptr;  // if it has one for each row, as most have
};

// As `memcpy`, without a call for the sizes of a category's name. Returns the end in `to`.
char* append(const char* from, size_t size, char* to) {
  if (size < 8 || size > 16) return std::copy_n(from, size, to);
  store(to, load<uint64_t>(from));
  store(to + size - 8, load<uint64_t>(from + size - 8));
  return to + size;
}

// How far a packed row has been read, and how many rows of the current leaf come next in it.
struct RowReader {
  const Buffer* owner;
  const char* at;
  int64_t rows;

  Bytes next_string(Buffer share) {
    const auto header = load<uint64_t>(at);
    const std::string_view string(at + sizeof header, Bytes::size_in(header));
    at = string.data() + string.size();
    return Bytes(std::move(share), string).as(Bytes::kind_in(header));
  }
};

// Whether the rows are cheaper to copy than to hold, which each of their strings would do.
bool are_worth_joining(size_t rows, size_t leaves, size_t bytes) {
  constexpr size_t kShortString = 64;
  return rows > 1 && leaves >= 4 && bytes <= rows * leaves * kShortString;
}

// The reverse of `write_leaf_rows`, for all packed rows at once. `model` is the leaf without rows.
Value read_leaf_rows(const Value& model, std::span<RowReader> readers) {
  int64_t total = 0;
  for (const RowReader& reader : readers) total += reader.rows;
  if (const auto* ragged = model.get<Ragged>()) {
    Array splits(DType::kInt64, {total + 1});
    int64_t* split = splits.data<int64_t>();
    *split = 0;
    for (RowReader& reader : readers) {
      const int64_t first = *split;
      for (int64_t i = 0; i < reader.rows; ++i, ++split, reader.at += sizeof(int64_t)) {
        split[1] = *split + load<int64_t>(reader.at);
      }
      reader.rows = *split - first;
    }
    return Ragged(read_leaf_rows(ragged->values(), readers), std::move(splits));
  }
  const DType dtype = model.get<Array>()->dtype();
  const Shape row_shape = model.get<Array>()->shape().without_first();
  const size_t width = row_shape.count();
  Array result(dtype, Shape{total} + row_shape);
  if (dtype != DType::kString) {
    const size_t row_bytes = width * item_size(dtype);
    char* to = result.data();
    const size_t ahead = rows_to_prefetch(result.nbytes() / std::max<size_t>(readers.size(), 1));
    for (size_t i = 0; i < readers.size(); ++i) {
      const size_t size = readers[i].rows * row_bytes;
      copy_and_prefetch(readers[i].at, size, to,
                        readers[std::min(i + ahead, readers.size() - 1)].at);
      readers[i].at += size;
      to += size;
    }
    return result;
  }
  Bytes* to = result.data<Bytes>();
  const auto is_like_first = [&](const RowReader& reader) {
    return reader.rows * width == 1 && reader.owner == readers[0].owner;
  };
  if (readers.size() > 1 && std::ranges::all_of(readers, is_like_first)) {
    readers[0].owner->share_out(readers.size(), [&](size_t row, Buffer share) {
      std::construct_at(to + row, readers[row].next_string(std::move(share)));  // over an empty one
    });
    return result;
  }
  for (RowReader& reader : readers) {
    for (size_t i = 0; i < reader.rows * width; ++i) *to++ = reader.next_string(*reader.owner);
  }
  return result;
}

// Rows are turned into columns and back in blocks of this many, which stay in the first cache.
constexpr size_t kRowsInABlock = 16;

// A row takes over a buffer of at most so many times its size.
constexpr size_t kLargestSpare = 4;

// A leaf of numbers of a fixed shape, and where it lies in a packed row.
struct FixedLeaf {
  char* column;
  size_t size;
  size_t offset;
};

enum class Direction : uint8_t { kToRows, kToColumns };

// Turns 2 x 2 values of 8 bytes over, in half the loads and stores that they take one by one.
void transpose_words(const char* from_a, const char* from_b, char* to_a, char* to_b) {
  using Words [[gnu::vector_size(16)]] = uint64_t;
  const auto a = load<Words>(from_a);
  const auto b = load<Words>(from_b);
  const Words firsts = {a[0], b[0]};
  const Words seconds = {a[1], b[1]};
  std::memcpy(to_a, &firsts, sizeof(Words));
  std::memcpy(to_b, &seconds, sizeof(Words));
}

// The value of `leaf` in the row `first`, from where the next ones are asked for.
char* value_at(const FixedLeaf& leaf, size_t first) {
  char* value = leaf.column + first * leaf.size;
  __builtin_prefetch(value + kRowsInABlock * leaf.size, /*write=*/1);
  __builtin_prefetch(value + kRowsInABlock * leaf.size + 64, /*write=*/1);
  return value;
}

// `starts` are those of the packed rows from the one numbered `first` on.
template <Direction kDirection>
void copy_block(std::span<const FixedLeaf> leaves, size_t first, std::span<char* const> starts) {
  constexpr bool kToRows = kDirection == Direction::kToRows;
  for (size_t index = 0; index < leaves.size(); ++index) {
    const size_t offset = leaves[index].offset;
    char* value = value_at(leaves[index], first);
    if (starts.size() == kRowsInABlock && index + 1 < leaves.size() && leaves[index].size == 8 &&
        leaves[index + 1].size == 8) {
      char* next = value_at(leaves[++index], first);
      for (size_t i = 0; i < kRowsInABlock; i += 2, value += 16, next += 16) {
        char* const row = starts[i] + offset;
        char* const next_row = starts[i + 1] + offset;
        kToRows ? transpose_words(value, next, row, next_row)
                : transpose_words(row, next_row, value, next);
      }
      continue;
    }
    with_size(leaves[index].size, [&](auto size) {
      for (char* start : starts) {
        std::memcpy(kToRows ? start + offset : value, kToRows ? value : start + offset, size);
        value += size;
      }
    });
  }
}

// Copies the leaves between their columns and `count` packed rows, which begin at `start_of(row)`.
template <Direction kDirection, class StartOf>
void copy_fixed_values(std::span<const FixedLeaf> leaves, size_t count, const StartOf& start_of) {
  std::array<char*, kRowsInABlock> starts;
  const size_t row_bytes = leaves.empty() ? 0 : std::min<size_t>(leaves.back().offset, 1024);
  for (size_t first = 0; first < count; first += kRowsInABlock) {
    const size_t rows = std::min(kRowsInABlock, count - first);
    for (size_t i = 0; i < rows; ++i) {
      starts[i] = start_of(first + i);
      const char* later = start_of(std::min(first + i + kRowsInABlock, count - 1));
      for (size_t at = 0; at <= row_bytes; at += 64) __builtin_prefetch(later + at);
    }
    copy_block<kDirection>(leaves, first, std::span(starts).first(rows));
  }
}

}  // namespace

RowLayout::RowLayout(const Value& columns) : empty_(gather_rows(columns, {})) {
  for_each_leaf(empty_,
                [this](const Value& leaf) { fixed_bytes_ += fixed_row_bytes(leaf).value_or(0); });
}

bool RowLayout::fits(const Value& columns) const { return have_one_layout(empty_, columns); }

std::vector<Buffer> RowLayout::pack(const Value& columns, int64_t begin, int64_t end,
                                    std::vector<Buffer> spare) const {
  std::vector<FixedLeaf> fixed;
  std::vector<VaryingLeaf> varying;
  size_t offset = 0;
  for_each_leaf(columns, [&](const Value& leaf) {
    const std::optional<size_t> size = fixed_row_bytes(leaf);
    if (!size) return varying.push_back(VaryingLeaf(leaf));
    fixed.push_back({leaf.get<Array>()->data() + begin * *size, *size, offset});
    offset += *size;
  });
  std::vector<Buffer> packed = std::move(spare);
  std::vector<char*> starts;
  packed.resize(end - begin);
  starts.reserve(end - begin);
  for (int64_t row = begin; row < end; ++row) {
    size_t total = fixed_bytes_;
    for (const VaryingLeaf& leaf : varying)
      leaf.write_row(row, [&](const void* /*data*/, size_t size) { total += size; });
    Buffer& buffer = packed[row - begin];
    const bool suits = buffer && buffer.size() >= total && buffer.size() <= kLargestSpare * total;
    if (!suits || !buffer.unique()) buffer = Buffer::for_record(total);
    char* to = starts.emplace_back(buffer.data()) + fixed_bytes_;
    for (const VaryingLeaf& leaf : varying) {
      leaf.write_row(row, [&](const void* data, size_t size) {
        to = append(static_cast<const char*>(data), size, to);
      });
    }
  }
  copy_fixed_values<Direction::kToRows>(fixed, packed.size(),
                                        [&](size_t row) { return starts[row]; });
  return packed;
}

Value RowLayout::unpack(const Bytes& packed) const {
  return row_of(unpack_columns({&packed, 1}), 0);
}

Value RowLayout::unpack_columns(std::span<const Bytes> rows) const {
  Value columns = empty_;
  std::vector<FixedLeaf> fixed;
  std::vector<Value*> varying;
  size_t offset = 0;
  for_each_leaf(columns, [&](Value& leaf) {
    const std::optional<size_t> size = fixed_row_bytes(leaf);
    if (!size) return varying.push_back(&leaf);
    Array& column = *leaf.get<Array>();
    column = Array(column.dtype(), Shape{std::ssize(rows)} + column.shape().without_first());
    fixed.push_back({column.data(), *size, offset});
    offset += *size;
  });
  copy_fixed_values<Direction::kToColumns>(
      fixed, rows.size(), [&](size_t row) { return const_cast<char*>(rows[row].data()); });
  if (varying.empty()) return columns;

  std::vector<RowReader> readers;
  readers.reserve(rows.size());
  size_t bytes = 0;
  for (const Bytes& row : rows) bytes += row.size() - fixed_bytes_;
  const Buffer joined =
      are_worth_joining(rows.size(), varying.size(), bytes) ? Buffer(bytes) : Buffer();
  for (char* to = joined.data(); const Bytes& row : rows) {
    const std::string_view rest = row.view().substr(fixed_bytes_);
    readers.push_back(joined ? RowReader{&joined, to, 0} : RowReader{&row.owner(), rest.data(), 0});
    if (joined) to += rest.copy(to, rest.size());
  }
  for (Value* leaf : varying) {
    for (RowReader& reader : readers) reader.rows = 1;
    *leaf = read_leaf_rows(*leaf, readers);
  }
  return columns;
}

}  // namespace feedline
