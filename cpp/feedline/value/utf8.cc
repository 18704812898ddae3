#include "feedline/value/utf8.h"

#include <simdjson.h>

#include "feedline/base/error.h"

namespace feedline {
namespace {

// Below this size, a look for ASCII is faster than setting up the vectorised check.
constexpr size_t kShortString = 64;

bool is_ascii(std::string_view bytes) {
  uint64_t all = 0;
  size_t at = 0;
  for (; at + 8 <= bytes.size(); at += 8) all |= load<uint64_t>(&bytes[at]);
  for (; at < bytes.size(); ++at) all |= static_cast<uint8_t>(bytes[at]);
  return (all & 0x8080808080808080) == 0;
}

}  // namespace

bool is_utf8(std::string_view bytes) {
  return (bytes.size() < kShortString && is_ascii(bytes)) ||
         simdjson::validate_utf8(bytes.data(), bytes.size());
}

std::string describe_bad_utf8(std::string_view bytes) {
  size_t at = 0;
  while (at < bytes.size()) {
    const size_t length = std::max(std::countl_one(static_cast<uint8_t>(bytes[at])), 1);
    if (!is_utf8(bytes.substr(at, length))) break;
    at += length;
  }
  return concat("the text is not UTF-8 at its byte ", at);
}

Bytes checked_text(Bytes bytes, std::string_view advice) {
  if (!is_text(bytes) && !is_utf8(bytes.view())) {
    reject(describe_bad_utf8(bytes.view()), advice.empty() ? "" : "; ", advice);
  }
  return as_text(std::move(bytes));
}

void make_text(std::span<Bytes> strings, std::string_view advice) {
  for (Bytes& string : strings) string = checked_text(std::move(string), advice);
}

}  // namespace feedline
