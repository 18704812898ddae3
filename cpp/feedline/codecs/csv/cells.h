// Dividing a row of CSV into its cells, as RFC 4180 has it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace feedline::csv {

inline constexpr size_t kMostColumns = 100'000;

// A cell has fewer than 2^32 bytes, since a row has.
struct Cell {
  uint32_t begin;
  uint32_t size;
};

// So many bytes after a row may be read, whatever they hold.
inline constexpr size_t kRowSlack = 16;

// Replaces `cells` by those of `row`, whose quotes it takes out in place. A quote counts only at
// the start of a cell. It rejects text after a closing one.
void split_row(std::span<char> row, char delimiter, std::vector<Cell>& cells);

// The same for any text.
std::vector<std::string> cells_of(std::string_view row, char delimiter);

// Without spaces and tabs at either end.
inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

// For a row that has `found` cells, and should have `expected`.
[[noreturn]] void refuse_width(size_t found, size_t expected);

}  // namespace feedline::csv
