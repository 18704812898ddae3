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

template <class Put>
void butterfly_of_5(const ComplexLanes* in, int step, const Put& put) {
  // Of one fifth and two fifths of a turn.
  constexpr float kCos1 = 0.309016994F, kSin1 = 0.951056516F;
  constexpr float kCos2 = -0.809016994F, kSin2 = 0.587785252F;
  const ComplexLanes sum1 = in[step] + in[4 * step];
  const ComplexLanes sum2 = in[2 * step] + in[3 * step];
  const ComplexLanes gap1 = times_minus_i(in[step] - in[4 * step]);
  const ComplexLanes gap2 = times_minus_i(in[2 * step] - in[3 * step]);
  const ComplexLanes even1 = in[0] + sum1 * kCos1 + sum2 * kCos2;
  const ComplexLanes even2 = in[0] + sum1 * kCos2 + sum2 * kCos1;
  const ComplexLanes odd1 = gap1 * kSin1 + gap2 * kSin2;
  const ComplexLanes odd2 = gap1 * kSin2 - gap2 * kSin1;
  put(0, in[0] + sum1 + sum2);
  put(1, even1 + odd1);
  put(2, even2 + odd2);
  put(3, even2 - odd2);
  put(4, even1 - odd1);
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
        if constexpr (kRadix == 5) butterfly_of_5(from + group + i, step, put);
      }
    }
  });
}

}  // namespace

std::vector<Root> roots_of_unity(int size) {
  std::vector<Root> roots(size);
  for (int k = 0; k < size; ++k) {
    const double angle = -2 * std::numbers::pi * k / size;
    roots[k] = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
  }
  return roots;
}

Fft::Fft(int size) : size_(size), roots_(roots_of_unity(size)) {}

ComplexLanes* Fft::transform(ComplexLanes* signal, ComplexLanes* spare) const {
  for (int done = 1; done < size_; std::swap(signal, spare)) {
    const int left = size_ / done;
    const int radix = left % 4 == 0 ? 4 : left % 2 == 0 ? 2 : 5;
    const auto pass = radix == 4 ? fft_pass<4> : radix == 2 ? fft_pass<2> : fft_pass<5>;
    pass(signal, spare, size_, done, roots_.data());
    done *= radix;
  }
  return signal;
}

}  // namespace feedline::sound
