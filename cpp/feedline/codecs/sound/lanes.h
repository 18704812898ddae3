// Eight floats at once. The width is the same on every CPU, and so is the order of each sum.
#pragma once

#include <cstdint>

namespace feedline::sound {

inline constexpr int kLanes = 8;

// Never pass or return it by value: how that is done depends on the instruction set.
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

inline void gather(Lanes& to, const float* from, int64_t step) {
  to = Lanes{from[0],        from[step],     from[2 * step], from[3 * step],
             from[4 * step], from[5 * step], from[6 * step], from[7 * step]};
}

}  // namespace feedline::sound
