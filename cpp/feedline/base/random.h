// Random numbers that are the same on every machine. The standard library's distributions differ
// between vendors, so these are our own. Saved states depend on them: they must never change.
#pragma once

#include <cstdint>

namespace feedline {

inline constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

// The SplitMix64 finaliser: a bijection in which every input bit moves every output bit.
constexpr uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// A seed for the `index`-th thing under `seed`. Unlike a sum, (0, 1) and (1, 0) are unrelated.
constexpr uint64_t derive_seed(uint64_t seed, uint64_t index) {
  return scramble(scramble(seed + kGoldenRatio) + index * kGoldenRatio);
}

// Maps 64 random bits onto [0, bound).
constexpr uint64_t scale_below(uint64_t bits, uint64_t bound) {
  return static_cast<uint64_t>((static_cast<__uint128_t>(bits) * bound) >> 64);
}

class Random {
 public:
  constexpr Random() = default;
  constexpr explicit Random(uint64_t seed) : state_(seed) {}

  constexpr uint64_t bits() { return scramble(state_ += kGoldenRatio); }
  constexpr uint64_t below(uint64_t bound) { return scale_below(bits(), bound); }
  // In [0, 1).
  constexpr double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  constexpr double uniform(double low, double high) { return low + (high - low) * uniform(); }

  // An independent generator; this one moves on by a single step however much that one is used.
  constexpr Random split() { return Random(bits()); }
  // An independent generator for each `index`; this one stays as it is.
  constexpr Random child(uint64_t index) const { return Random(derive_seed(state_, index)); }

  // The same, but a sibling that is taken after a `split` is the one that has split once. So the
  // rows of a batch can draw through its generator, op after op. Sibling 0 is this one.
  constexpr Random sibling(uint64_t index) const { return Random(state_ + scramble(index)); }

 private:
  uint64_t state_ = 0;
};

}  // namespace feedline
