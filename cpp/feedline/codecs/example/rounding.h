// Which numbers an Example's float32 cannot stand for.
#pragma once

#include <cstdint>

namespace feedline {

// Whether float32 changes a number that is too large for it to count in ones, such as an ID or a
// time. Infinity and NaN stay what they are.
bool float32_loses_units(double number);
bool float32_loses_units(int64_t number);

}  // namespace feedline
