// The filter of all resampling: a sinc under a Kaiser window. It is flat to 91% of the lower
// Nyquist frequency, and 120 dB down from that frequency on.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <numbers>

namespace feedline::sound {

inline constexpr int64_t kFilterWidth = 188;  // in samples of the lower rate

inline double bessel_i0(double x) {
  double sum = 1;
  double term = 1;
  for (int k = 1; term > 1e-12 * sum; ++k) sum += term *= x * x / (4.0 * k * k);
  return sum;
}

// The weight at `time` from the centre, in samples of the lower rate.
inline double low_pass(double time) {
  constexpr double kCutoff = 0.9568;
  constexpr double kBeta = 13;

  const double inside = 1 - 4 * time * time / (kFilterWidth * kFilterWidth);
  if (inside <= 0) return 0;
  const double angle = std::numbers::pi * kCutoff * time;
  const double sinc = angle == 0 ? 1 : std::sin(angle) / angle;
  return kCutoff * sinc * bessel_i0(kBeta * std::sqrt(inside)) / bessel_i0(kBeta);
}

// The `Table(source)` for a ratio, kept by each thread. It is valid until that thread's next call.
template <class Table, class Source>
const Table& table_for(int64_t up, int64_t down, const Source& source) {
  constexpr size_t kMostTables = 16;
  thread_local std::map<std::pair<int64_t, int64_t>, Table> tables;
  if (tables.size() == kMostTables && !tables.contains({up, down})) tables.clear();
  return tables.try_emplace({up, down}, source).first->second;
}

}  // namespace feedline::sound
