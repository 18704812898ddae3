#include "feedline/codecs/csv/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>
#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace feedline::csv {
namespace {

bool is_word(std::string_view cell, std::string_view lower) {
  return std::ranges::equal(cell, lower, [](char given, char wanted) {
    return (given >= 'A' && given <= 'Z' ? given + ('a' - 'A') : given) == wanted;
  });
}

std::string_view without_plus(std::string_view cell) {
  return cell.starts_with('+') && !cell.starts_with("+-") ? cell.substr(1) : cell;
}

template <class T>
std::optional<T> whole_of(std::string_view text) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

#ifdef __APPLE__  // whose library has no `from_chars` for floats
template <class T>
std::optional<T> float_of(std::string_view cell) {
  const std::string text(cell);
  char* end = nullptr;
  const auto number = static_cast<T>(strtod_l(text.c_str(), &end, nullptr));
  const bool overflows = std::isinf(number) && text.find_first_of("iI") == text.npos;
  const bool is_sound =
      !text.empty() && end == text.c_str() + text.size() && text.find_first_of("xX") == text.npos;
  return is_sound && !overflows ? std::optional(number) : std::nullopt;
}
#else
template <class T>
std::optional<T> float_of(std::string_view cell) {
  if (const std::optional<T> number = whole_of<T>(cell)) return number;
  // What is too small for `T` rounds to 0.
  const std::optional<long double> wide = whole_of<long double>(cell);
  return wide && std::fabs(*wide) < 1 ? std::optional(static_cast<T>(*wide)) : std::nullopt;
}
#endif

}  // namespace

bool is_null(std::string_view cell) {
  for (const std::string_view word :
       {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n"}) {
    if (is_word(cell, word)) return true;
  }
  return false;
}

std::optional<bool> bool_in(std::string_view cell) {
  if (cell == "1" || is_word(cell, "true")) return true;
  if (cell == "0" || is_word(cell, "false")) return false;
  return std::nullopt;
}

template <class T>
std::optional<T> integer_in(std::string_view cell, char decimal) {
  const size_t point = cell.find(decimal);
  if (point != cell.npos && cell.find_first_not_of('0', point + 1) != cell.npos)
    return std::nullopt;
  return whole_of<T>(without_plus(cell.substr(0, point)));
}

template <class T>
std::optional<T> float_in(std::string_view cell, char decimal) {
  cell = without_plus(cell);
  if (decimal == '.') return float_of<T>(cell);
  if (cell.find('.') != cell.npos) return std::nullopt;
  std::string text(cell);
  std::ranges::replace(text, decimal, '.');
  return float_of<T>(text);
}

template std::optional<int64_t> integer_in(std::string_view, char);
template std::optional<uint64_t> integer_in(std::string_view, char);
template std::optional<float> float_in(std::string_view, char);
template std::optional<double> float_in(std::string_view, char);

}  // namespace feedline::csv
