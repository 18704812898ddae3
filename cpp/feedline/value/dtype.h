// The types that an array can hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

#include "feedline/base/error.h"
#include "feedline/value/half.h"

namespace feedline {

enum class DType : uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kFloat32,
  kFloat64,
  kBFloat16,
  kComplex64,
  kComplex128,
  kString,  // each item is a `Bytes`
};

size_t item_size(DType dtype);

// NumPy's name for it, or "string".
std::string to_string(DType dtype);
DType dtype_named(std::string_view name);

// The number type that NumPy describes by a kind, such as 'u', and a size in bytes, if there is
// one.
std::optional<DType> dtype_of_kind(char kind, size_t size);

// Whether it is a real float type, which a complex one is not.
constexpr bool is_float(DType dtype) {
  return dtype >= DType::kFloat16 && dtype <= DType::kBFloat16;
}
constexpr bool is_complex(DType dtype) {
  return dtype == DType::kComplex64 || dtype == DType::kComplex128;
}
constexpr bool is_integer(DType dtype) { return dtype >= DType::kInt8 && dtype <= DType::kUint64; }

// Calls `visit(std::type_identity<T>{})` with the C++ type of a dtype of real numbers. Rejects
// complex numbers and strings.
template <class Visit>
decltype(auto) visit_numeric(DType dtype, Visit&& visit) {
  // clang-format off
  switch (dtype) {
    case DType::kBool: return visit(std::type_identity<bool>{});
    case DType::kInt8: return visit(std::type_identity<int8_t>{});
    case DType::kInt16: return visit(std::type_identity<int16_t>{});
    case DType::kInt32: return visit(std::type_identity<int32_t>{});
    case DType::kInt64: return visit(std::type_identity<int64_t>{});
    case DType::kUint8: return visit(std::type_identity<uint8_t>{});
    case DType::kUint16: return visit(std::type_identity<uint16_t>{});
    case DType::kUint32: return visit(std::type_identity<uint32_t>{});
    case DType::kUint64: return visit(std::type_identity<uint64_t>{});
    case DType::kFloat16: return visit(std::type_identity<Half>{});
    case DType::kFloat32: return visit(std::type_identity<float>{});
    case DType::kFloat64: return visit(std::type_identity<double>{});
    case DType::kBFloat16: return visit(std::type_identity<BFloat16>{});
    case DType::kComplex64:
    case DType::kComplex128: reject("expected real numbers, got ", dtype);
    case DType::kString: break;
  }
  // clang-format on
  reject("expected numbers, got strings");
}

}  // namespace feedline
