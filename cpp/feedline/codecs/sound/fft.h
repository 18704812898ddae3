// Fourier transforms of eight signals at once, one in each lane.
#pragma once

#include <array>
#include <vector>

#include "feedline/codecs/sound/lanes.h"

namespace feedline::sound {

struct alignas(sizeof(Lanes)) ComplexLanes {
  Lanes re;
  Lanes im;
};

class Fft {
 public:
  // Whether `size` has no prime factor above 11.
  static bool takes(int64_t size);
  explicit Fft(int size);

  // Both arrays have `size` items, and are overwritten. Gives the one that holds the result.
  ComplexLanes* transform(ComplexLanes* signal, ComplexLanes* spare) const;

 private:
  int size_;
  std::vector<std::array<float, 2>> roots_;
};

// exp(-2 pi i k / size) for each k below `size`.
std::vector<std::array<float, 2>> roots_of_unity(int size);

}  // namespace feedline::sound
