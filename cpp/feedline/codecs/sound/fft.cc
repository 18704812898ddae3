// Stockham's form of the FFT, which goes to and fro between two arrays and so needs no reordering.
#include "feedline/codecs/sound/fft.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "feedline/codecs/image/vectorized.h"

namespace feedline::sound {
namespace {

using Root = std::array<float, 2>;

ComplexLanes operator+(const ComplexLanes& a, const ComplexLanes& b) {
  return {a.re + b.re, a.im + b.im};
}
ComplexLanes operator-(const ComplexLanes& a, const ComplexLanes& b) {
  return {a.re - b.re, a.im - b.im};
}
ComplexLanes operator*(const ComplexLanes& a, float scale) { return {a.re * scale, a.im * scale}; }
ComplexLanes operator*(const ComplexLanes& a, const Root& b) {
  return {a.re * b[0] - a.im * b[1], a.re * b[1] + a.im * b[0]};
}
ComplexLanes times_minus_i(const ComplexLanes& a) { return {a.im, -a.re}; }

// Each transforms the items that lie `step` apart, and calls `put(k, value)` for each result.

template <class Put>
void butterfly_of_2(const ComplexLanes* in, int step, const Put& put) {
  put(0, in[0] + in[step]);
  put(1, in[0] - in[step]);
}

template <class Put>
void butterfly_of_4(const ComplexLanes* in, int step, const Put& put) {
  const ComplexLanes even_sum = in[0] + in[2 * step];
  const ComplexLanes even_gap = in[0] - in[2 * step];
  const ComplexLanes odd_sum = in[step] + in[3 * step];
  const ComplexLanes odd_gap = times_minus_i(in[step] - in[3 * step]);
  put(0, even_sum + odd_sum);
  put(1, even_gap + odd_gap);
  put(2, even_sum - odd_sum);
  put(3, even_gap - odd_gap);
}

// Items k and `kRadix` - k share a cosine, and have opposite sines.
template <int kRadix, class Put>
void odd_butterfly(const ComplexLanes* in, int step, const Root* roots, const Put& put) {
  constexpr int kHalf = kRadix / 2;
  std::array<ComplexLanes, kHalf> sums;
  std::array<ComplexLanes, kHalf> gaps;
  ComplexLanes total = {in[0].re, in[0].im};
#pragma GCC unroll 8
  for (int k = 1; k <= kHalf; ++k) {
    sums[k - 1] = in[k * step] + in[(kRadix - k) * step];
    gaps[k - 1] = times_minus_i(in[(kRadix - k) * step] - in[k * step]);
    total = total + sums[k - 1];
  }
  put(0, total);
#pragma GCC unroll 8
  for (int bin = 1; bin <= kHalf; ++bin) {
    ComplexLanes even = in[0] + sums[0] * roots[bin * step][0];
    ComplexLanes odd = gaps[0] * roots[bin * step][1];
#pragma GCC unroll 8
    for (int k = 2; k <= kHalf; ++k) {
      const Root& root = roots[k * bin % kRadix * step];
      even = even + sums[k - 1] * root[0];
      odd = odd + gaps[k - 1] * root[1];
    }
    put(bin, even + odd);
    put(kRadix - bin, even - odd);
  }
}

// `done` is the product of the radices of the passes before.
template <int kRadix>
void fft_pass(const ComplexLanes* from, ComplexLanes* to, int size, int done, const Root* roots) {
  vectorized([=] {
    const int step = size / kRadix;
    for (int group = 0; group < step; group += done) {
      for (int i = 0; i < done; ++i) {
        const auto put = [&](int k, const ComplexLanes& value) {
          const ComplexLanes turned = k == 0 || group == 0 ? value : value * roots[k * group];
          ComplexLanes& place = to[kRadix * group + k * done + i];
          place.re = turned.re;
          place.im = turned.im;
        };
        if constexpr (kRadix == 2) butterfly_of_2(from + group + i, step, put);
        if constexpr (kRadix == 4) butterfly_of_4(from + group + i, step, put);
        if constexpr (kRadix % 2 == 1) odd_butterfly<kRadix>(from + group + i, step, roots, put);
      }
    }
  });
}

struct FftPass {
  int radix;
  void (*run)(const ComplexLanes* from, ComplexLanes* to, int size, int done, const Root* roots);
};

constexpr std::array<FftPass, 6> kFftPasses = {{{4, fft_pass<4>},
                                                {2, fft_pass<2>},
                                                {3, fft_pass<3>},
                                                {5, fft_pass<5>},
                                                {7, fft_pass<7>},
                                                {11, fft_pass<11>}}};

}  // namespace

std::vector<Root> roots_of_unity(int size) {
  std::vector<Root> roots(size);
  for (int k = 0; k < size; ++k) {
    const double angle = -2 * std::numbers::pi * k / size;
    roots[k] = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
  }
  return roots;
}

bool Fft::takes(int64_t size) {
  for (const FftPass& pass : kFftPasses) {
    while (size % pass.radix == 0) size /= pass.radix;
  }
  return size == 1;
}

Fft::Fft(int size) : size_(size), roots_(roots_of_unity(size)) {}

ComplexLanes* Fft::transform(ComplexLanes* signal, ComplexLanes* spare) const {
  int done = 1;
  for (const FftPass& pass : kFftPasses) {
    for (; size_ / done % pass.radix == 0; done *= pass.radix) {
      pass.run(signal, spare, size_, done, roots_.data());
      std::swap(signal, spare);
    }
  }
  return signal;
}

}  // namespace feedline::sound
