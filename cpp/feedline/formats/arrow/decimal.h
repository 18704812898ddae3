// Arrow's decimals as floats.
#pragma once

#include <string_view>

namespace feedline {

// The double nearest to `integer` / 10^scale. `integer` is signed and little-endian, and has 4, 8,
// 16 or 32 bytes.
double decimal_to_double(std::string_view integer, int scale);

}  // namespace feedline
