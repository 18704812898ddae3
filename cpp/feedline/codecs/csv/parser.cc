#include "feedline/codecs/csv/parser.h"

#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "feedline/codecs/csv/cells.h"
#include "feedline/codecs/csv/numbers.h"
#include "feedline/value/cast.h"
#include "feedline/value/rows.h"
#include "feedline/value/utf8.h"

namespace feedline::csv {
namespace {

// Rows are split in blocks, and a block is then converted column by column while it is in the
// cache.
constexpr size_t kCellsInABlock = 4096;
constexpr size_t kLongestShown = 40;

template <class T>
constexpr bool kIsNarrowFloat = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;

// Whether `text` is a whole number that a double would round.
bool is_rounded(std::string_view text, double number, char decimal) {
  if (!(std::fabs(number) >= 0x1p53) || text.find_first_not_of("+-0123456789") != text.npos)
    return false;
  const std::optional<int64_t> whole = integer_in<int64_t>(text, decimal);
  return !whole || number >= 0x1p63 || static_cast<int64_t>(number) != *whole;
}

// A cell such as a postal code, which would have made the column text among the first rows.
bool loses_a_zero(std::string_view cell, const Column& column) {
  return column.is_inferred && cell.size() > 1 && cell[0] == '0' && cell[1] >= '0' &&
         cell[1] <= '9';
}

template <class T>
std::optional<T> value_in(std::string_view cell, const Column& column, char decimal) {
  if (loses_a_zero(cell, column)) return std::nullopt;
  if constexpr (std::is_same_v<T, bool>) {
    return bool_in(cell);
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return integer_in<uint64_t>(cell, decimal);
  } else if constexpr (std::is_integral_v<T>) {
    const std::optional<int64_t> whole = integer_in<int64_t>(cell, decimal);
    return whole && std::in_range<T>(*whole) ? std::optional(static_cast<T>(*whole)) : std::nullopt;
  } else {
    const std::optional<T> number = float_in<T>(cell, decimal);
    return number && column.is_inferred && is_rounded(cell, *number, decimal) ? std::nullopt
                                                                              : number;
  }
}

[[noreturn]] void refuse_cell(std::string_view cell, const Column& column) {
  if (is_null(cell)) {
    reject("the cell is empty, which ", column.dtype, " cannot be; give the column a value in ",
           "defaults, or a float type in types");
  }
  reject(quote(cell.substr(0, kLongestShown)), " does not fit ", column.dtype,
         column.is_inferred ? ", which the first rows suggested" : "",
         "; name another type for the column in types",
         cell.find(',') != cell.npos ? ", or pass decimal=','" : "");
}

// The cells of some consecutive rows, which lie in `text`.
struct Block {
  std::string_view at(size_t row, size_t place) const {
    const Cell cell = cells[row * width + place];
    return {starts[row] + cell.begin, cell.size};
  }

  size_t first;  // row of the batch
  size_t width;
  std::vector<const char*> starts;
  std::vector<Cell> cells;
};

// One call of `parse_batch`.
class Batch {
 public:
  Batch(const Layout& layout, std::span<const Bytes> records) : layout_(layout), records_(records) {
    size_t size = kRowSlack;
    for (const Bytes& record : records) size += record.size();
    text_ = Buffer(size);
    char* to = text_.data();
    for (const Bytes& record : records) to = std::copy_n(record.data(), record.size(), to);
    std::fill_n(to, kRowSlack, 0);
    next_ = text_.data();
    is_ascii_ = std::accumulate(text_.data(), to, uint8_t{0}, std::bit_or<uint8_t>()) < 0x80;
    for (const Column& column : layout.columns)
      arrays_.emplace_back(column.dtype, Shape{std::ssize(records)});
  }

  std::vector<Value> parse(RowFailures& failures) && {
    const size_t rows = std::max<size_t>(kCellsInABlock / layout_.width, 1);
    for (size_t first = 0; first < records_.size(); first += rows) {
      split(first, std::min(rows, records_.size() - first));
      for (size_t i = 0; i < arrays_.size(); ++i) convert(layout_.columns[i], arrays_[i]);
    }
    for (auto& [row, error] : errors_) failures.push_back({row, std::move(error)});
    return {std::make_move_iterator(arrays_.begin()), std::make_move_iterator(arrays_.end())};
  }

 private:
  void split(size_t first, size_t count) {
    block_.first = first;
    block_.starts.clear();
    block_.cells.clear();
    for (size_t row = first; row < first + count; ++row) {
      const std::span<char> text(std::exchange(next_, next_ + records_[row].size()),
                                 records_[row].size());
      try {
        split_row(text, layout_.delimiter, own_cells_);
        if (own_cells_.size() != layout_.width) refuse_width(own_cells_.size(), layout_.width);
      } catch (const Error& error) {
        errors_.try_emplace(row, error);
        own_cells_.assign(layout_.width, {0, 0});
      }
      block_.starts.push_back(text.data());
      block_.cells.insert(block_.cells.end(), own_cells_.begin(), own_cells_.end());
    }
  }

  void convert(const Column& column, const Array& array) {
    if (column.dtype == DType::kString)
      return convert_text(column, array.data<Bytes>() + block_.first);
    visit_numeric(column.dtype, [&]<class T>(std::type_identity<T>) {
      if constexpr (!kIsNarrowFloat<T>) convert_numbers(column, array.data<T>() + block_.first);
    });
  }

  void convert_text(const Column& column, Bytes* to) {
    text_.share_out(block_.starts.size(), [&](size_t row, Buffer owner) {
      std::construct_at(to + row, as_text({std::move(owner),
                                           block_.at(row, column.place)}));  // over an empty one
    });
    for (size_t row = 0; row < block_.starts.size() && (column.fallback || !is_ascii_); ++row) {
      if (column.fallback && to[row].size() == 0) to[row] = *column.fallback->data<Bytes>();
      if (is_ascii_ || is_utf8(to[row].view())) continue;
      attempt(row, column, [&] {
        checked_text(Bytes(to[row]).as(Bytes::Kind::kBinary),
                     "; pass the file's encoding, as in encoding='cp1252'");
      });
    }
  }

  template <class T>
  void convert_numbers(const Column& column, T* to) {
    std::optional<T> fallback;
    if constexpr (std::is_floating_point_v<T>) fallback = NAN;
    if (column.fallback) fallback = *column.fallback->data<T>();
    constexpr bool kHoldsShortIntegers = std::is_same_v<T, int64_t> || std::is_floating_point_v<T>;
    for (size_t row = 0; row < block_.starts.size(); ++row) {
      std::string_view cell = block_.at(row, column.place);
      if (int64_t whole = 0;
          kHoldsShortIntegers && is_short_integer(cell, whole) && !loses_a_zero(cell, column)) {
        to[row] = static_cast<T>(whole);
        continue;
      }
      cell = trimmed(cell);
      std::optional<T> value = cell.empty() ? fallback : value_in<T>(cell, column, layout_.decimal);
      if (!cell.empty() && !(value && *value == *value) && is_null(cell)) value = fallback;
      to[row] = value.value_or(T{});
      if (!value) attempt(row, column, [&] { refuse_cell(cell, column); });
    }
  }

  // A row keeps its first error.
  template <class Work>
  void attempt(size_t row, const Column& column, const Work& work) {
    if (errors_.contains(block_.first + row)) return;
    try {
      under_key(column.name, work);
    } catch (const Error& error) {
      errors_.try_emplace(block_.first + row, error);
    }
  }

  const Layout& layout_;
  const std::span<const Bytes> records_;
  Buffer text_;  // a copy of all the records, which the strings are views of
  char* next_;
  bool is_ascii_;
  Block block_ = {0, layout_.width, {}, {}};
  std::vector<Cell> own_cells_;
  std::vector<Array> arrays_;
  std::map<size_t, Error> errors_;
};

class Parser final : public RecordParser {
 public:
  explicit Parser(Layout layout) : layout_(std::move(layout)) {
    std::vector<std::string> names;
    for (Column& column : layout_.columns) {
      names.push_back(column.name);
      dtypes_.push_back(column.dtype);
      if (column.dtype == DType::kFloat16 || column.dtype == DType::kBFloat16)
        column.dtype = DType::kFloat32;
      under_key(column.name, [&] { settle_fallback(column); });
    }
    keys_ = make_keys(std::move(names));
  }

  Dict parse(const Bytes& record) const override {
    Value row = row_of(parse_alone(record), 0);
    return std::move(*row.get<Dict>());
  }

  Batches batches() const override { return Batches::kStacked; }

  Dict parse_batch(std::span<const Bytes> records, RowFailures& failures) const override {
    Dict columns = {keys_, Batch(layout_, records).parse(failures)};
    for (size_t i = 0; i < dtypes_.size(); ++i) {
      if (dtypes_[i] != layout_.columns[i].dtype)
        columns.items[i] = cast(columns.items[i].as_array(), dtypes_[i]);
    }
    return columns;
  }

 private:
  static void settle_fallback(Column& column) {
    if (is_complex(column.dtype)) reject("a column cannot be of ", column.dtype);
    if (!column.fallback) return;
    if (column.fallback->rank() > 0) reject("a default must be a single value");
    column.fallback = exact_cast(*column.fallback, column.dtype).copy();
    if (column.dtype == DType::kString) make_text(column.fallback->items<Bytes>());
  }

  Dict parse_alone(const Bytes& record) const {
    RowFailures failures;
    Dict columns = parse_batch({&record, 1}, failures);
    if (!failures.empty()) throw Error(failures.front().error);
    return columns;
  }

  Layout layout_;
  std::vector<DType> dtypes_;  // as they are given; the narrow floats are parsed as float32
  Keys keys_;
};

}  // namespace

ParserPtr make_parser(Layout layout) { return std::make_shared<Parser>(std::move(layout)); }

}  // namespace feedline::csv
