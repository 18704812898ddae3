#include "feedline/formats/tar/header.h"

#include <algorithm>
#include <charconv>

#include "feedline/base/error.h"

namespace feedline::tar {
namespace {

constexpr uint64_t kLargestSize = uint64_t{1} << 56;  // so that no sum of offsets overflows

std::string_view up_to_zero(std::string_view field) { return field.substr(0, field.find('\0')); }

std::optional<uint64_t> whole_number(std::string_view digits, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end() || value > kLargestSize) return std::nullopt;
  return value;
}

std::optional<uint64_t> octal_field(std::string_view field) {
  field = up_to_zero(field);
  const size_t first = field.find_first_not_of(' ');
  if (first == std::string_view::npos) return 0;
  return whole_number(field.substr(first, field.find_last_not_of(' ') + 1 - first), 8);
}

// GNU tar writes a size of 8 GiB or more as 0x80 and then big-endian bytes.
std::optional<uint64_t> binary_field(std::string_view field) {
  uint64_t value = 0;
  for (const char byte : field.substr(1)) {
    if (value >= kLargestSize >> 8) return std::nullopt;
    value = value << 8 | static_cast<uint8_t>(byte);
  }
  return value;
}

// The checksum's own field counts as spaces.
template <class Byte>
int64_t checksum(const char* block) {
  int32_t sum = 8 * ' ';
  for (size_t at = 0; at < kBlock; ++at) sum += static_cast<Byte>(block[at]);
  for (size_t at = 148; at < 156; ++at) sum -= static_cast<Byte>(block[at]);
  return sum;
}

[[noreturn]] void refuse_pax() {
  fail(Code::kDataLoss, "the file is damaged: a pax header is malformed");
}

}  // namespace

std::optional<Header> Header::at(std::string_view bytes) {
  if (bytes.size() < kBlock) return std::nullopt;
  const std::optional<uint64_t> field = octal_field(bytes.substr(148, 8));
  if (!field) return std::nullopt;
  // Some old writers summed signed bytes.
  const auto stored = static_cast<int64_t>(*field);
  const char* block = bytes.data();
  if (stored != checksum<uint8_t>(block) && stored != checksum<int8_t>(block)) return std::nullopt;
  return Header(block);
}

uint64_t Header::size() const {
  const std::string_view field(block_ + 124, 12);
  const std::optional<uint64_t> size =
      field[0] == '\x80' ? binary_field(field) : octal_field(field);
  if (!size) fail(Code::kDataLoss, "the file is damaged: a tar header has an impossible size");
  return *size;
}

std::string Header::name() const {
  const std::string_view name = up_to_zero({block_, kNameBytes});
  // The GNU dialect, whose magic goes on with a space, keeps other things in place of the prefix.
  const bool is_posix = up_to_zero({block_ + kMagicOffset, 6}) == kMagic;
  const std::string_view prefix = is_posix ? up_to_zero({block_ + 345, 155}) : "";
  return prefix.empty() ? std::string(name) : concat(prefix, "/", name);
}

void Extensions::read_pax(std::string_view lines) {
  while (!lines.empty() && lines.front() != '\0') {
    const size_t space = lines.find(' ');
    const uint64_t length = whole_number(lines.substr(0, space), 10).value_or(0);
    if (space >= length || length > lines.size() || lines[length - 1] != '\n') refuse_pax();
    const std::string_view entry = lines.substr(space + 1, length - space - 2);
    const size_t equals = entry.find('=');
    if (equals == std::string_view::npos) refuse_pax();
    const std::string_view key = entry.substr(0, equals);
    const std::string_view value = entry.substr(equals + 1);
    if (key == "path" || key == "GNU.sparse.name") read_name(value);
    if (key == "size" && !(size = whole_number(value, 10))) refuse_pax();
    sparse |= key.starts_with("GNU.sparse.");
    lines.remove_prefix(length);
  }
}

void Extensions::read_name(std::string_view text) {
  text = up_to_zero(text);
  if (text.size() > kLongestName) {
    fail(Code::kResourceExhausted, "the name of a member has ", text.size(),
         " bytes, and the limit is ", kLongestName);
  }
  if (!text.empty()) name = text;
}

}  // namespace feedline::tar
