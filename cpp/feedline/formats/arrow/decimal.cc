#include "feedline/formats/arrow/decimal.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>

namespace feedline {
namespace {

using Limbs = std::array<uint32_t, 8>;  // the lowest first

// Those that a double holds exactly.
constexpr std::array kPowersOfTen = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                     1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                     1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

Limbs magnitude_of(std::string_view integer, bool is_negative) {
  Limbs limbs;
  limbs.fill(is_negative ? UINT32_MAX : 0);
  std::memcpy(limbs.data(), integer.data(), integer.size());
  if (!is_negative) return limbs;
  for (bool carry = true; uint32_t & limb : limbs) {
    limb = ~limb + (carry ? 1 : 0);
    carry = carry && limb == 0;
  }
  return limbs;
}

size_t used_limbs(const Limbs& limbs) {
  size_t used = limbs.size();
  while (used > 0 && limbs[used - 1] == 0) --used;
  return used;
}

// Spells the number out, so that it is rounded only once.
double by_digits(Limbs limbs, int scale) {
  constexpr int kDigitsAtOnce = 9;
  constexpr uint64_t kDivisor = 1'000'000'000;
  std::array<char, 96> text;
  char* const exponent = text.data() + 9 * kDigitsAtOnce;  // 2^256 has 78 digits
  char* first = exponent;
  do {
    uint64_t rest = 0;
    for (size_t i = used_limbs(limbs); i-- > 0;) {
      rest = rest << 32 | limbs[i];
      limbs[i] = static_cast<uint32_t>(rest / kDivisor);
      rest %= kDivisor;
    }
    for (int i = 0; i < kDigitsAtOnce; ++i, rest /= 10)
      *--first = static_cast<char>('0' + rest % 10);
  } while (used_limbs(limbs) > 0);
  *exponent = 'e';
  double value = 0;
  std::from_chars(first, std::to_chars(exponent + 1, text.data() + text.size(), -scale).ptr, value);
  return value;
}

}  // namespace

double decimal_to_double(std::string_view integer, int scale) {
  const bool is_negative = static_cast<int8_t>(integer.back()) < 0;
  const Limbs limbs = magnitude_of(integer, is_negative);
  const uint64_t low = uint64_t{limbs[1]} << 32 | limbs[0];
  const bool are_exact = used_limbs(limbs) <= 2 && low < uint64_t{1} << 53 && scale >= 0 &&
                         scale < std::ssize(kPowersOfTen);
  const double value =
      are_exact ? static_cast<double>(low) / kPowersOfTen[scale] : by_digits(limbs, scale);
  return is_negative ? -value : value;
}

}  // namespace feedline
