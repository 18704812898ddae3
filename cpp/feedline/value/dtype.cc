#include "feedline/value/dtype.h"

#include <array>

#include "feedline/memory/bytes.h"

namespace feedline {
namespace {

struct Description {
  std::string_view name;
  size_t size;
  char kind = 0;  // NumPy's letter, if NumPy itself has the type
};

// In the order of `DType`.
constexpr std::array<Description, 16> kDescriptions = {{
    {"bool", 1, 'b'},
    {"int8", 1, 'i'},
    {"int16", 2, 'i'},
    {"int32", 4, 'i'},
    {"int64", 8, 'i'},
    {"uint8", 1, 'u'},
    {"uint16", 2, 'u'},
    {"uint32", 4, 'u'},
    {"uint64", 8, 'u'},
    {"float16", 2, 'f'},
    {"float32", 4, 'f'},
    {"float64", 8, 'f'},
    {"bfloat16", 2},
    {"complex64", 8, 'c'},
    {"complex128", 16, 'c'},
    {"string", sizeof(Bytes)},
}};

}  // namespace

size_t item_size(DType dtype) { return kDescriptions[static_cast<size_t>(dtype)].size; }

std::string to_string(DType dtype) {
  return std::string(kDescriptions[static_cast<size_t>(dtype)].name);
}

DType dtype_named(std::string_view name) {
  for (size_t i = 0; i < kDescriptions.size(); ++i) {
    if (kDescriptions[i].name == name) return static_cast<DType>(i);
  }
  fail(Code::kType, "unsupported dtype ", quote(name));
}

std::optional<DType> dtype_of_kind(char kind, size_t size) {
  for (size_t i = 0; kind != 0 && i < kDescriptions.size(); ++i) {
    if (kDescriptions[i].kind == kind && kDescriptions[i].size == size) {
      return static_cast<DType>(i);
    }
  }
  return std::nullopt;
}

}  // namespace feedline
