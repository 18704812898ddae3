// Which source samples make each resized sample along one axis, and with what weights.
#pragma once

#include <cstdint>
#include <vector>

namespace feedline {

enum class Interpolation : uint8_t { kNearest, kBilinear, kBicubic, kLanczos };

// Pillow's filters, evaluated in its order so that they round as its do.
struct Taps {
  // For the samples `begin` to `begin + length` of an axis resized from `from` samples to `to`.
  Taps(int64_t from, int64_t to, int64_t begin, int64_t length, Interpolation interpolation);

  // Puts the outputs in the opposite order.
  void reverse();

  int64_t length() const { return static_cast<int64_t>(first.size()); }

  // The source samples that are read at all.
  int64_t source_begin = 0;
  int64_t source_length = 0;
  // Output i is the sum over k < count of weights[i * count + k] times the source sample
  // source_begin + first[i] + k. Outputs that need fewer samples have weights of zero.
  int64_t count = 1;
  std::vector<int64_t> first;
  std::vector<double> weights;
};

}  // namespace feedline
