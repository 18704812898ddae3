#include "feedline/value/cast.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace feedline {
namespace {

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    return convert<To>(value.to_float());
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return convert<To, float>(value);
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return BFloat16::from(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Half>) {
    return Half::from(static_cast<double>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return std::isnan(value) ? 0 : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

// Long doubles hold every value of every dtype on x86 and on 64-bit Arm under Linux.
template <class T>
long double widened(T value) {
  return convert<long double>(value);
}

// A flat view of complex numbers as their real and imaginary parts, in turn.
Array parts_of(const Array& numbers) {
  const DType part = numbers.dtype() == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
  return {part, {2 * static_cast<int64_t>(numbers.size())}, numbers.owner(), numbers.data()};
}

// The parts that `numbers` have as complex numbers, in their own precision.
Array complex_parts(const Array& numbers) {
  if (is_complex(numbers.dtype())) return parts_of(numbers);
  if (numbers.dtype() == DType::kString) reject("expected numbers, got strings");
  Array parts = Array::zeros(numbers.dtype(), {2 * static_cast<int64_t>(numbers.size())});
  const size_t size = item_size(numbers.dtype());
  for (size_t at = 0, end = numbers.nbytes(); at < end; at += size) {
    std::copy_n(numbers.data() + at, size, parts.data() + 2 * at);
  }
  return parts;
}

bool keeps_values(const Array& from, const Array& to) {
  if (is_complex(to.dtype())) return keeps_values(complex_parts(from), parts_of(to));
  return visit_numeric(from.dtype(), [&]<class From>(std::type_identity<From>) {
    return visit_numeric(to.dtype(), [&]<class To>(std::type_identity<To>) {
      return std::ranges::equal(from.items<From>(), to.items<To>(), [](From before, To after) {
        if constexpr (std::is_integral_v<To>) return widened(before) == widened(after);
        return std::isinf(convert<double>(before)) == std::isinf(convert<double>(after));
      });
    });
  });
}

}  // namespace

void cast_into(const Array& from, const Array& to) {
  if (is_complex(to.dtype())) return cast_into(complex_parts(from), parts_of(to));
  visit_numeric(from.dtype(), [&]<class From>(std::type_identity<From>) {
    visit_numeric(to.dtype(), [&]<class To>(std::type_identity<To>) {
      const std::span<From> items = from.items<From>();
      std::transform(items.begin(), items.end(), to.data<To>(), convert<To, From>);
    });
  });
}

Array cast(const Array& array, DType dtype) {
  if (array.dtype() == dtype) return array;
  Array result(dtype, array.shape());
  cast_into(array, result);
  return result;
}

Array exact_cast(const Array& array, DType dtype) {
  if (array.dtype() == dtype) return array;
  if (array.size() == 0) return {dtype, array.shape()};
  if (array.dtype() == DType::kString || dtype == DType::kString) {
    reject("expected ", dtype, " values, got ", array.dtype());
  }
  Array result = cast(array, dtype);
  if (!keeps_values(array, result)) reject("a ", array.dtype(), " value does not fit ", dtype);
  return result;
}

}  // namespace feedline
