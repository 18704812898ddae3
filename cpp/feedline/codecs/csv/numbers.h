// The numbers in cells. `_sources/csv/inference.py` goes by the same forms.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace feedline::csv {

// How programs write that a number is missing: nothing, NA, NULL and the like, in any case.
bool is_null(std::string_view cell);

// These take a cell without spaces around it, and give nothing for one that is no such value.
std::optional<bool> bool_in(std::string_view cell);
// `T` is int64_t or uint64_t. A fraction of zeros may follow, as pandas writes beside gaps.
template <class T>
std::optional<T> integer_in(std::string_view cell, char decimal);
// `T` is float or double.
template <class T>
std::optional<T> float_in(std::string_view cell, char decimal);

// The most common cell: a few digits, with any minus ahead.
inline bool is_short_integer(std::string_view cell, int64_t& number) {
  const bool is_negative = cell.size() > 1 && cell.front() == '-';
  cell.remove_prefix(is_negative ? 1 : 0);
  if (cell.empty() || cell.size() > 15) return false;
  int64_t sum = 0;
  for (const char digit : cell) {
    if (static_cast<uint8_t>(digit - '0') > 9) return false;
    sum = 10 * sum + (digit - '0');
  }
  number = is_negative ? -sum : sum;
  return !(is_negative && sum == 0);
}

}  // namespace feedline::csv
