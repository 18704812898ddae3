#include "feedline/codecs/json/scalars.h"

#include <array>
#include <cmath>

#include "feedline/base/error.h"
#include "feedline/value/utf8.h"

namespace feedline::json {
namespace {

constexpr uint8_t kNoDigit = 0xff;

constexpr auto kBase64Digits = [] {
  constexpr std::string_view kAlphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<uint8_t, 256> digits = {};
  digits.fill(kNoDigit);
  for (size_t i = 0; i < kAlphabet.size(); ++i) digits[kAlphabet[i]] = i;
  return digits;
}();

Bytes decode_base64(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find_last_not_of('=') + 1);
  Buffer bytes(digits.size() * 3 / 4);
  char* to = bytes.data();
  uint8_t seen = 0;  // all digits together, which shows whether one was none
  const auto bits_of = [&](std::string_view group) {
    uint32_t bits = 0;
    for (size_t i = 0; i < group.size(); ++i) {
      const uint8_t digit = kBase64Digits[static_cast<uint8_t>(group[i])];
      seen |= digit;
      bits |= uint32_t{digit} << (18 - 6 * i);
    }
    return __builtin_bswap32(bits << 8);
  };
  const size_t whole = digits.size() / 4 * 4;
  for (size_t at = 0; at < whole; at += 4, to += 3) {
    const uint32_t group = bits_of({&digits[at], 4});
    std::memcpy(to, &group, 3);
  }
  const uint32_t rest = bits_of(digits.substr(whole));
  std::memcpy(to, &rest, bytes.data() + bytes.size() - to);
  if (seen == kNoDigit || text.size() % 4 != 0 || digits.size() % 4 == 1) {
    reject(quote(text.substr(0, 40)), " is not base64");
  }
  return Bytes(std::move(bytes));
}

}  // namespace

bool is_string(const Node& node) {
  return node.kind == Node::Kind::kString || node.kind == Node::Kind::kBadString ||
         node.is_only(kBase64Key);
}

Bytes to_bytes(const Node& node) {
  const bool encoded = node.is_only(kBase64Key);
  const Node& string = encoded ? (&node)[1] : node;
  if (string.kind != Node::Kind::kString) reject("expected a string, got ", string);
  return encoded ? decode_base64(string.text()) : as_text(Bytes::copy_of(string.text()));
}

bool is_whole(const Node& node) {
  if (node.kind == Node::Kind::kInteger || node.kind == Node::Kind::kBool) return true;
  // From 2^53 on, reading the digits as a double may already have changed them.
  return node.kind == Node::Kind::kReal && std::fabs(node.real) < 0x1p53 &&
         node.real == std::trunc(node.real);
}

int64_t to_integer(const Node& node) {
  if (node.kind == Node::Kind::kInteger || node.kind == Node::Kind::kBool) return node.integer;
  if (node.kind == Node::Kind::kLargeInteger) reject("a number is too large for int64");
  if (!is_whole(node)) reject("expected an integer, got ", node);
  return static_cast<int64_t>(node.real);
}

double to_double(const Node& node) {
  if (node.kind == Node::Kind::kReal) return node.real;
  if (node.kind == Node::Kind::kLargeInteger) reject("an integer has too many digits for float64");
  if (!is_whole(node)) reject("expected a number, got ", node);
  const auto real = static_cast<double>(node.integer);
  if (real >= 0x1p63 || static_cast<int64_t>(real) != node.integer) {
    reject(node.integer, " has too many digits for float64; read it as int64");
  }
  return real;
}

float to_float(const Node& node) {
  if (node.kind == Node::Kind::kInteger || node.kind == Node::Kind::kBool) {
    return static_cast<float>(node.integer);
  }
  const bool is_real = node.kind == Node::Kind::kReal;
  if (!is_real && node.kind != Node::Kind::kLargeInteger) reject("expected a number, got ", node);
  const auto narrow = static_cast<float>(node.real);
  if (std::isinf(narrow) && !(is_real && std::isinf(node.real))) {
    reject("a number is too large for float32");
  }
  return narrow;
}

}  // namespace feedline::json
