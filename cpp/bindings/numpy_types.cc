#include "bindings/numpy_types.h"

#include <array>

#include "bindings/errors.h"

namespace feedline::bindings {
namespace {

// NumPy's type numbers, in the order of `DType`. bfloat16 gets one only when `ml_dtypes` is loaded.
using Api = py::detail::npy_api;
constexpr int kNumpyHalf = 23;
constexpr int kNoTypeNumber = -1;
constexpr std::array<int, 16> kTypeNumbers = {
    Api::NPY_BOOL_,   Api::NPY_INT8_,   Api::NPY_INT16_,   Api::NPY_INT32_,
    Api::NPY_INT64_,  Api::NPY_UINT8_,  Api::NPY_UINT16_,  Api::NPY_UINT32_,
    Api::NPY_UINT64_, kNumpyHalf,       Api::NPY_FLOAT_,   Api::NPY_DOUBLE_,
    kNoTypeNumber,    Api::NPY_CFLOAT_, Api::NPY_CDOUBLE_, Api::NPY_OBJECT_};

const PyTypeObject* scalar_type(const py::dtype& dtype) {
  return reinterpret_cast<PyTypeObject*>(py::detail::array_descriptor_proxy(dtype.ptr())->typeobj);
}

// It goes by the name, so that `ml_dtypes` need not be imported to rule it out.
bool is_bfloat16(const PyTypeObject* type) {
  const std::string_view name = type->tp_name;
  return name == "ml_dtypes.bfloat16" || name == "bfloat16";
}

}  // namespace

py::dtype to_dtype(DType dtype) {
  if (dtype == DType::kBFloat16) return call(bridge("bfloat16"));
  return py::dtype(kTypeNumbers[static_cast<size_t>(dtype)]);
}

std::optional<DType> dtype_of(const py::dtype& dtype) {
  if (dtype.byteorder() == '>') return std::nullopt;
  if (dtype.itemsize() == 2 && is_bfloat16(scalar_type(dtype))) return DType::kBFloat16;
  return dtype_of_kind(dtype.kind(), dtype.itemsize());
}

std::optional<DType> dtype_of_scalar(const PyTypeObject* type) {
  static const auto known = [] {
    std::vector<std::pair<const PyTypeObject*, DType>> types;
    for (int number = 0; number <= kNumpyHalf; ++number) {
      const py::dtype dtype(number);
      if (const auto own = dtype_of(dtype)) types.emplace_back(scalar_type(dtype), *own);
    }
    return types;
  }();
  for (const auto& [candidate, dtype] : known) {
    if (candidate == type) return dtype;
  }
  return is_bfloat16(type) ? std::optional(DType::kBFloat16) : std::nullopt;
}

Shape shape_of(const std::vector<int64_t>& dims) { return Shape(std::span(dims)); }

Shape shape_of(const py::array& array) { return Shape(std::span(array.shape(), array.ndim())); }

Shape strides_of(const py::array& array) { return Shape(std::span(array.strides(), array.ndim())); }

}  // namespace feedline::bindings
