// Bounding numbers, and taking their logarithms.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "feedline/ops/features/features.h"
#include "feedline/ops/features/itemwise.h"
#include "feedline/value/cast.h"

namespace feedline {
namespace {

template <class T>
T nearest(long double bound) {
  if constexpr (std::is_floating_point_v<T>) return static_cast<T>(bound);
  using Limits = std::numeric_limits<T>;
  if (bound >= static_cast<long double>(Limits::max())) return Limits::max();
  return static_cast<T>(std::max<long double>(bound, Limits::lowest()));
}

Array clipped(const Array& array, long double low, long double high) {
  return visit_numeric(array.dtype(), [&]<class T>(std::type_identity<T>) {
    if constexpr (std::is_arithmetic_v<T>) {
      Array result(array.dtype(), array.shape());
      // NaN fails both comparisons, and so stays.
      std::ranges::transform(array.items<T>(), result.data<T>(),
                             [least = nearest<T>(low), most = nearest<T>(high)](T x) {
                               return x < least ? least : x > most ? most : x;
                             });
      return result;
    } else {
      return cast(clipped(cast(array, DType::kFloat32), low, high), array.dtype());
    }
  });
}

// Most of what gets a logarithm in a table is small counts.
float log1p_of(float x) {
  constexpr int kKnown = 4096;
  static const std::array<float, kKnown> known = [] {
    std::array<float, kKnown> table;
    for (int i = 0; i < kKnown; ++i) table[i] = static_cast<float>(std::log1p(i));
    return table;
  }();
  const int whole = x >= 0 && x < kKnown ? static_cast<int>(x) : 0;
  return static_cast<float>(whole) == x ? known[whole] : static_cast<float>(std::log1p(double{x}));
}

}  // namespace

OpPtr make_clip(long double low, long double high, bool is_fractional) {
  return make_itemwise_op([=](const Array& array) {
    const bool widens = is_fractional && array.dtype() <= DType::kUint64;
    return clipped(widens ? cast(array, DType::kFloat64) : array, low, high);
  });
}

OpPtr make_log1p() {
  return make_itemwise_op([](const Array& array) {
    if (array.dtype() == DType::kFloat64) {
      Array result(DType::kFloat64, array.shape());
      std::ranges::transform(array.items<double>(), result.data<double>(),
                             [](double x) { return std::log1p(x); });
      return result;
    }
    const Array floats = array.dtype() == DType::kFloat32 ? array : cast(array, DType::kFloat32);
    Array result(DType::kFloat32, array.shape());
    std::ranges::transform(floats.items<float>(), result.data<float>(), log1p_of);
    return result;
  });
}

}  // namespace feedline
