#include "feedline/value/dtype.h"

#include <array>

#include "feedline/memory/bytes.h"

namespace feedline {
namespace {

struct Description {
  std::string_view name;
  size_t size;
};

// In the order of `DType`.
constexpr std::array<Description, 13> kDescriptions = {{
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"float32", 4},
    {"float64", 8},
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

}  // namespace feedline
