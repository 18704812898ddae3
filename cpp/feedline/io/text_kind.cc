#include "feedline/io/text_kind.h"

#include <algorithm>
#include <optional>

namespace feedline {
namespace {

constexpr FileKind kPlainText = {"text", "text", "read it with read_lines"};
constexpr FileKind kJsonLines = {"json", "text in JSON lines",
                                 "read it with read_lines and parse_json"};
constexpr FileKind kJsonArray = {
    "json_document", "text that is one JSON array",
    "load it with json.load and give that to from_rows, or write each item on a line of its own"};
constexpr FileKind kJsonObject = {"json_document", "text that is one JSON object on several lines",
                                  "load it with json.load, and give its rows to from_rows"};
constexpr FileKind kCsv = {"csv", "text in CSV form", "read it with read_csv"};

std::string_view without_leading_space(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

// Unlike "[2024-01-01] started", and unlike an array on each line.
bool is_json_array(std::string_view text, std::string_view second_line) {
  if (!text.starts_with('[')) return false;
  const std::string_view first_line = text.substr(0, text.find_first_of("\r\n"));
  if (first_line.ends_with(']') && second_line.starts_with('[')) return false;
  const std::string_view item = without_leading_space(text.substr(1));
  if (item.find_first_of("{[\"]") == 0) return true;
  const size_t end = item.find_first_not_of("0123456789.-");
  return end != 0 && end < item.size() && item[end] == ',';
}

// Whether there are two whole rows or more, which all have `delimiter` equally often.
bool has_columns(std::string_view text, char delimiter) {
  std::optional<size_t> first_count;
  size_t rows = 0;
  size_t count = 0;
  bool in_quotes = false;
  for (const char letter : text) {
    in_quotes ^= letter == '"';
    if (in_quotes) continue;
    if (letter == delimiter) ++count;
    if (letter != '\n') continue;
    if (count == 0 || count != first_count.value_or(count)) return false;
    first_count = count;
    count = 0;
    ++rows;
  }
  return rows + (count == first_count ? 1 : 0) >= 2;
}

}  // namespace

const FileKind& kind_of_text(std::string_view start) {
  if (start.starts_with(kByteOrderMark)) start.remove_prefix(kByteOrderMark.size());
  const std::string_view text = without_leading_space(start.substr(0, kKindBytes));
  const size_t line_end = std::min(text.find('\n'), text.size());
  const std::string_view rest = without_leading_space(text.substr(line_end));
  if (text.starts_with('{')) {
    const char last = text[text.find_last_not_of(" \t\r\n", line_end)];
    const bool goes_on = last == '{' || last == '[' || (last == ',' && !rest.starts_with('{'));
    return goes_on && !rest.empty() ? kJsonObject : kJsonLines;
  }
  if (is_json_array(text, rest)) return kJsonArray;
  const auto divides = [&](char delimiter) { return has_columns(text, delimiter); };
  return !text.starts_with('[') && std::ranges::any_of(std::string_view(",\t;|"), divides)
             ? kCsv
             : kPlainText;
}

}  // namespace feedline
