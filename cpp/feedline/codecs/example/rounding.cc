#include "feedline/codecs/example/rounding.h"

#include <array>
#include <charconv>
#include <cmath>

namespace feedline {

bool float32_loses_units(double number) {
  const auto narrow = static_cast<float>(number);
  if (std::fabs(number) < 0x1p24 || !std::isfinite(narrow) || narrow == number) return false;
  if (std::fabs(number) < 0x1p53) return true;
  // Here a double does not count in ones either. So 1e30 is as near to one as to the other, and
  // only digits that float32 lacks are a loss.
  std::array<char, 32> digits = {};
  const char* end =
      std::to_chars(digits.begin(), digits.end(), narrow, std::chars_format::scientific).ptr;
  double shortest = 0;
  std::from_chars(digits.data(), end, shortest);
  return shortest != number;
}

bool float32_loses_units(int64_t number) {
  const auto narrow = static_cast<float>(number);
  return narrow >= 0x1p63F || static_cast<int64_t>(narrow) != number;
}

}  // namespace feedline
