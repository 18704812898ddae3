#include "feedline/codecs/csv/cells.h"

#include <bit>
#include <cstring>

#include "feedline/base/error.h"
#include "feedline/memory/bytes.h"

namespace feedline::csv {
namespace {

// The top bit of each byte of `word` that is `byte`.
uint64_t matches(uint64_t word, char byte) {
  constexpr uint64_t kLow = 0x7f7f7f7f7f7f7f7f;
  const uint64_t differences = word ^ (0x0101010101010101 * static_cast<uint8_t>(byte));
  return ~(((differences & kLow) + kLow) | differences | kLow);
}

// A bit for each of the 8 bytes at `at` that is `byte`.
uint64_t bits_of(const char* at, char byte) {
  return (matches(load<uint64_t>(at), byte) >> 7) * 0x0102040810204080 >> 56;
}

void split_unquoted(std::span<const char> row, char delimiter, std::vector<Cell>& cells) {
  uint32_t begin = 0;
  // A mask for 64 bytes at a time, since a loop that ends after each few is mispredicted.
  for (uint32_t start = 0; start < row.size(); start += 64) {
    const size_t count = std::min<size_t>(64, row.size() - start);
    uint64_t found = 0;
    for (size_t i = 0; i < count; i += 8) found |= bits_of(&row[start + i], delimiter) << i;
    if (count < 64) found &= (uint64_t{1} << count) - 1;
    for (; found != 0; found &= found - 1) {
      const uint32_t end = start + std::countr_zero(found);
      cells.push_back({begin, end - begin});
      begin = end + 1;
    }
    if (cells.size() > kMostColumns) return;
  }
  cells.push_back({begin, static_cast<uint32_t>(row.size()) - begin});
}

// Takes the cell that starts with the quote at `at`, and returns where it ends.
size_t take_quoted(std::span<char> row, size_t at, char delimiter, std::vector<Cell>& cells) {
  const std::string_view text(row.data(), row.size());
  const size_t begin = ++at;
  size_t end = begin;
  for (bool goes_on = true; goes_on;) {
    const size_t quote = text.find('"', at);
    if (quote == text.npos) reject("a quote is never closed");
    goes_on = quote + 1 < text.size() && text[quote + 1] == '"';
    const size_t count = quote - at + (goes_on ? 1 : 0);
    if (end != at) std::memmove(&row[end], &row[at], count);
    end += count;
    at = quote + (goes_on ? 2 : 1);
  }
  while (at < text.size() && text[at] == ' ' && delimiter != ' ') ++at;
  if (at < text.size() && text[at] != delimiter) {
    reject("cell ", cells.size() + 1,
           " goes on after its closing quote. Either that quote must be "
           "doubled, or the one that opens the cell was never closed");
  }
  cells.push_back({static_cast<uint32_t>(begin), static_cast<uint32_t>(end - begin)});
  return at;
}

void split_quoted(std::span<char> row, char delimiter, std::vector<Cell>& cells) {
  const std::string_view text(row.data(), row.size());
  for (size_t at = 0; at <= text.size() && cells.size() <= kMostColumns; ++at) {
    if (at < text.size() && text[at] == '"') {
      at = take_quoted(row, at, delimiter, cells);
    } else {
      const size_t end = std::min(text.find(delimiter, at), text.size());
      cells.push_back({static_cast<uint32_t>(at), static_cast<uint32_t>(end - at)});
      at = end;
    }
  }
}

}  // namespace

void split_row(std::span<char> row, char delimiter, std::vector<Cell>& cells) {
  cells.clear();
  const bool has_quote =
      std::string_view(row.data(), row.size()).find('"') != std::string_view::npos;
  has_quote ? split_quoted(row, delimiter, cells) : split_unquoted(row, delimiter, cells);
  if (cells.size() > kMostColumns)
    fail(Code::kResourceExhausted, "the row has more than the limit of ", kMostColumns, " columns");
}

std::vector<std::string> cells_of(std::string_view row, char delimiter) {
  std::string copy = std::string(row) + std::string(kRowSlack, '\0');
  std::vector<Cell> cells;
  split_row({copy.data(), row.size()}, delimiter, cells);
  std::vector<std::string> texts;
  texts.reserve(cells.size());
  for (const auto [begin, size] : cells) texts.push_back(copy.substr(begin, size));
  return texts;
}

void refuse_width(size_t found, size_t expected) {
  reject("the row has ", found, found == 1 ? " cell" : " cells", ", but there are ", expected,
         " columns");
}

}  // namespace feedline::csv
