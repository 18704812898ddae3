// Eight floats at once. The width is the same on every CPU, and so is the order of each sum.
#pragma once

#include <cstddef>

namespace feedline::sound {

inline constexpr int kLanes = 8;

// Never pass or return it by value: how that is done depends on the instruction set.
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

}  // namespace feedline::sound
