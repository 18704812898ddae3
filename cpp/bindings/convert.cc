#include "bindings/convert.h"

#include <algorithm>
#include <array>

#include "bindings/errors.h"
#include "feedline/base/platform.h"
#include "feedline/value/rows.h"

namespace feedline::bindings {
namespace {

constexpr size_t kWorthSharing = 256;
constexpr size_t kWorthReleasingGil = 256 << 10;

// NumPy's type numbers, in the order of `DType`. bfloat16 gets one only when `ml_dtypes` is loaded.
using Api = py::detail::npy_api;
constexpr int kNumpyHalf = 23;
constexpr int kNoTypeNumber = -1;
constexpr std::array<int, 16> kTypeNumbers = {
    Api::NPY_BOOL_,   Api::NPY_INT8_,   Api::NPY_INT16_,   Api::NPY_INT32_,
    Api::NPY_INT64_,  Api::NPY_UINT8_,  Api::NPY_UINT16_,  Api::NPY_UINT32_,
    Api::NPY_UINT64_, kNumpyHalf,       Api::NPY_FLOAT_,   Api::NPY_DOUBLE_,
    kNoTypeNumber,    Api::NPY_CFLOAT_, Api::NPY_CDOUBLE_, Api::NPY_OBJECT_};

py::dtype to_dtype(DType dtype) {
  if (dtype == DType::kBFloat16) return call(bridge("bfloat16"));
  return py::dtype(kTypeNumbers[static_cast<size_t>(dtype)]);
}

const PyTypeObject* scalar_type(const py::dtype& dtype) {
  return reinterpret_cast<PyTypeObject*>(py::detail::array_descriptor_proxy(dtype.ptr())->typeobj);
}

// It goes by the name, so that `ml_dtypes` need not be imported to rule it out.
bool is_bfloat16(const PyTypeObject* type) {
  const std::string_view name = type->tp_name;
  return name == "ml_dtypes.bfloat16" || name == "bfloat16";
}

// Nothing unless `type` is exactly one of NumPy's scalar types for a number that the core has.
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

// One number, on its way into an array.
struct Number {
  template <class T>
  Number(DType dtype, T value) : dtype(dtype), size(sizeof value) {
    store(bytes.data(), value);
  }
  Number(DType dtype, const char* from) : dtype(dtype), size(item_size(dtype)) {
    std::memcpy(bytes.data(), from, size);
  }

  void copy_to(char* to) const { std::memcpy(to, bytes.data(), size); }

  DType dtype;
  size_t size;
  std::array<char, 16> bytes;
};

// What a Python number, a NumPy scalar or an array without axes holds. Nothing for any other
// object, or for an integer beyond int64. It runs no Python code.
std::optional<Number> number_in(PyObject* object) {
  if (PyBool_Check(object)) return Number(DType::kBool, object == Py_True);
  if (PyLong_Check(object)) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return overflow == 0 ? std::optional(Number(DType::kInt64, value)) : std::nullopt;
  }
  if (PyFloat_CheckExact(object)) return Number(DType::kFloat64, PyFloat_AS_DOUBLE(object));
  if (Py_TYPE(object) == Api::get().PyArray_Type_) {
    const auto array = py::reinterpret_borrow<py::array>(object);
    const std::optional<DType> dtype = array.ndim() == 0 ? dtype_of(array.dtype()) : std::nullopt;
    if (!dtype) return std::nullopt;
    return Number(*dtype, static_cast<const char*>(array.data()));
  }
  if (const std::optional<DType> dtype = dtype_of_scalar(Py_TYPE(object))) {
    // The value follows the object's header, where NumPy's `PyArrayScalar_VAL` finds it too.
    return Number(*dtype, reinterpret_cast<const char*>(object + 1));
  }
  if (PyFloat_Check(object)) return Number(DType::kFloat64, PyFloat_AS_DOUBLE(object));
  if (PyComplex_Check(object)) return Number(DType::kComplex128, PyComplex_AsCComplex(object));
  return std::nullopt;
}

Array scalar(const Number& number) {
  Array array(number.dtype, {});
  number.copy_to(array.data());
  return array;
}

py::object checked(PyObject* created) {
  if (created == nullptr) throw take_raised(Code::kForeign);
  return py::reinterpret_steal<py::object>(created);
}

Array large_integer(py::handle object) {
  const uint64_t value = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() == nullptr) return scalar({DType::kUint64, value});
  PyErr_Clear();
  reject("an integer does not fit in 64 bits");
}

// A list of numbers that all have one dtype. Any other is left to NumPy's rules.
std::optional<Array> uniform_list(py::handle list) {
  const py::tuple items = checked(PyList_AsTuple(list.ptr()));
  const std::optional<Number> first = items.empty() ? std::nullopt : number_in(items[0].ptr());
  if (!first) return std::nullopt;
  Array array(first->dtype, {std::ssize(items)});
  char* to = array.data();
  for (const py::handle item : items) {
    const std::optional<Number> number = number_in(item.ptr());
    if (!number || number->dtype != first->dtype) return std::nullopt;
    number->copy_to(to);
    to += number->size;
  }
  return array;
}

[[noreturn]] void refuse_type(py::handle object, std::string_view where = "") {
  fail(Code::kType, "an object of type ", quote(Py_TYPE(object.ptr())->tp_name), where,
       " is not a value; use arrays, numbers, bytes or str, in dicts and tuples");
}

bool is_text(py::handle object) {
  return PyBytes_Check(object.ptr()) || PyUnicode_Check(object.ptr());
}

py::bytes encoded(py::handle text) {
  if (!PyUnicode_Check(text.ptr())) return py::reinterpret_borrow<py::object>(text);
  return checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
}

bool has_keys(const py::dict& dict, const std::vector<std::string>& names) {
  auto name = names.begin();
  const auto is_next = [&](const auto& entry) {
    PyObject* key = entry.first.ptr();
    const std::string& expected = *name++;
    if (!PyUnicode_Check(key)) return false;
    if (!PyUnicode_IS_COMPACT_ASCII(key)) return text_of(key) == expected;
    const auto* text = static_cast<const char*>(PyUnicode_DATA(key));
    return std::string_view(text, PyUnicode_GET_LENGTH(key)) == expected;
  };
  return dict.size() == names.size() && std::all_of(dict.begin(), dict.end(), is_next);
}

// The elements of a stream mostly have the same keys, so each thread remembers the last few sets.
// Dicts that share their `Keys` take less room, and are stacked without comparing any text.
Keys keys_of(const py::dict& dict) {
  thread_local std::array<Keys, 8> recent;
  thread_local size_t oldest = 0;
  for (const Keys& keys : recent) {
    if (keys && has_keys(dict, *keys)) return keys;
  }
  std::vector<std::string> names;
  for (const auto& [key, item] : dict) {
    if (!PyUnicode_Check(key.ptr())) {
      fail(Code::kType, "the keys of a dict must be str, not ", text_of(py::repr(key)));
    }
    names.push_back(text_of(key));
  }
  return recent[oldest++ % recent.size()] = make_keys(std::move(names));
}

}  // namespace

py::str to_str(std::string_view bytes) {
  return checked(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

std::string text_of(py::handle text) { return encoded(text); }

std::optional<DType> dtype_of(const py::dtype& dtype) {
  if (dtype.byteorder() == '>') return std::nullopt;
  if (dtype.itemsize() == 2 && is_bfloat16(scalar_type(dtype))) return DType::kBFloat16;
  return dtype_of_kind(dtype.kind(), dtype.itemsize());
}

Shape shape_of(const std::vector<int64_t>& dims) { return Shape(std::span(dims)); }

Shape shape_of(const py::array& array) { return Shape(std::span(array.shape(), array.ndim())); }

Shape strides_of(const py::array& array) { return Shape(std::span(array.strides(), array.ndim())); }

py::object Converter::to_python(Value value) {
  if (const auto* bytes = value.get<Bytes>()) return bytes_to_python(*bytes);
  if (auto* array = value.get<Array>()) return array_to_python(std::move(*array));
  if (auto* ragged = value.get<Ragged>()) {
    return call(bridge("make_ragged"), to_python(std::move(ragged->values())),
                array_to_python(std::move(ragged->row_splits)));
  }
  std::vector<Value>& items = *value.children();
  if (const auto* dict = value.get<Dict>()) {
    py::dict result;
    for (size_t i = 0; i < items.size(); ++i) {
      result[to_str((*dict->keys)[i])] = to_python(std::move(items[i]));
    }
    return result;
  }
  py::tuple result(items.size());
  for (size_t i = 0; i < items.size(); ++i) result[i] = to_python(std::move(items[i]));
  return result;
}

py::object Converter::bytes_to_python(const Bytes& bytes) {
  const auto create = [&]() -> py::object {
    if (bytes.kind() == Bytes::Kind::kText) return to_str(bytes.view());
    return checked(PyBytes_FromStringAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size())));
  };
  if (bytes.size() < kWorthSharing || bytes.owner().unique()) return create();
  auto& [kept, object] = strings_out_[{bytes.data(), bytes.size()}];
  if (!object) std::tie(kept, object) = std::pair(bytes, create());
  return object;
}

py::object Converter::strings_to_python(const Array& strings) {
  const Shape& shape = strings.shape();
  py::array result(to_dtype(DType::kString), std::vector(shape.begin(), shape.end()));
  auto* slot = static_cast<PyObject**>(result.mutable_data());
  size_t total = 0;
  for (const Bytes& item : strings.items<Bytes>()) {
    Py_XDECREF(std::exchange(*slot++, bytes_to_python(item).release().ptr()));
    total += item.size();
  }
  keep_freed_heap(total);  // for the next batch, once the user drops this one
  return result;
}

py::object Converter::array_to_python(Array array) {
  const bool varlen = array.varlen();
  py::object result;
  if (array.dtype() == DType::kString) {
    result = strings_to_python(array);
  } else if (array.rank() == 0) {
    result =
        checked(Api::get().PyArray_Scalar_(array.data(), to_dtype(array.dtype()).ptr(), nullptr));
  } else {
    make_exclusive(array);
    const py::capsule owner(new Buffer(array.owner()),
                            [](void* buffer) { delete static_cast<Buffer*>(buffer); });
    result =
        py::array(to_dtype(array.dtype()), std::vector(array.shape().begin(), array.shape().end()),
                  array.data(), owner);
  }
  if (varlen) varlen_out_.push_back(result);
  return result;
}

Value Converter::from_python(py::handle object, int depth) {
  PyObject* raw = object.ptr();
  if (depth > Value::kMaxDepth) reject("an element may nest at most ", Value::kMaxDepth, " deep");
  if (is_text(object)) return bytes_from_python(object);
  if (PyDict_Check(raw)) return dict_from_python(object, depth);
  if (const std::optional<Number> number = number_in(raw)) return scalar(*number);
  if (PyLong_Check(raw)) return large_integer(object);
  if (PyTuple_Check(raw)) {
    Tuple tuple;
    for (const py::handle item : object) {
      tuple.items.push_back(under_key(std::to_string(tuple.items.size()),
                                      [&] { return from_python(item, depth + 1); }));
    }
    return tuple;
  }
  if (PyList_CheckExact(raw)) {
    if (std::optional<Array> numbers = uniform_list(object)) return std::move(*numbers);
  } else if (py::isinstance<py::array>(object)) {
    const auto array = py::reinterpret_borrow<py::array>(object);
    if (dtype_of(array.dtype()) || array.dtype().kind() == 'O') return array_from_python(array);
  } else if (py::isinstance(object, bridge("Ragged"))) {
    return ragged_from_python(object, depth);
  }
  const py::object plain = call(bridge("to_plain_array"), object);
  if (plain.is_none()) refuse_type(object);
  if (py::isinstance<py::str>(plain)) fail(Code::kType, text_of(plain));
  return array_from_python(plain);
}

Bytes Converter::bytes_from_python(py::handle text) {
  if (const auto known = strings_in_.find(text.ptr()); known != strings_in_.end()) {
    return known->second.second;
  }
  Bytes bytes = Bytes::copy_of(std::string_view(encoded(text)));
  if (keeps_text && PyUnicode_Check(text.ptr())) bytes = std::move(bytes).as(Bytes::Kind::kText);
  if (bytes.size() >= kWorthSharing) {
    strings_in_[text.ptr()] = {py::reinterpret_borrow<py::object>(text), bytes};
  }
  return bytes;
}

void Converter::forget_dropped_strings() {
  if (calls_until_sweep_-- > 0) return;
  std::erase_if(strings_in_, [](const auto& entry) {
    const auto& [object, bytes] = entry.second;
    return object.ref_count() == 1 || bytes.owner().unique();
  });
  calls_until_sweep_ = strings_in_.size() / 16;
}

Value Converter::array_from_python(const py::array& array) {
  const std::optional<DType> dtype = dtype_of(array.dtype());
  const int plain = int{py::array::c_style} | Api::NPY_ARRAY_ALIGNED_;
  const bool borrows = borrows_ && dtype && (array.flags() & plain) == plain;
  auto* data = static_cast<char*>(const_cast<void*>(array.data()));
  Array result = borrows ? Array(*dtype, shape_of(array), {}, data)
                         : Array(dtype.value_or(DType::kString), shape_of(array));
  result.set_varlen(
      std::ranges::any_of(varlen_out_, [&](py::handle out) { return out.is(array); }));
  if (borrows) {
    borrowed_.push_back(array);
    return result;
  }
  if (!dtype) {
    Bytes* to = result.data<Bytes>();
    for (const py::handle item : array.attr("flat")) {
      if (!is_text(item)) refuse_type(item, " inside a list or an object array");
      *to++ = bytes_from_python(item);
    }
    return result;
  }
  const Shape strides = strides_of(array);
  std::optional<WithoutGil> released;
  if (result.nbytes() >= kWorthReleasingGil) released.emplace();
  copy_strided(*dtype, result.shape(), strides, data, result.data());
  return result;
}

Value Converter::dict_from_python(py::handle object, int depth) {
  // A snapshot, since converting an entry may run code that changes the dict.
  const py::dict entries = checked(PyDict_Copy(object.ptr()));
  Dict dict = {keys_of(entries), {}};
  dict.items.reserve(entries.size());
  for (const auto& entry : entries) {
    const std::string& key = (*dict.keys)[dict.items.size()];
    dict.items.push_back(under_key(key, [&] { return from_python(entry.second, depth + 1); }));
  }
  return dict;
}

// The splits are checked again, because the user may have written to them.
Value Converter::ragged_from_python(py::handle object, int depth) {
  Value values = from_python(object.attr("values"), depth + 1);
  const Array splits = from_python(object.attr("row_splits"), depth + 1).as_array();
  const bool listed = splits.dtype() == DType::kInt64 && splits.rank() == 1 && splits.size() > 0;
  const std::span<int64_t> items = listed ? splits.items<int64_t>() : std::span<int64_t>();
  if (!listed || values.children() != nullptr || items.front() != 0 ||
      items.back() != row_count(values) || !std::ranges::is_sorted(items)) {
    reject("the row_splits of a Ragged must rise from 0 to the length of its values");
  }
  return Ragged(std::move(values), splits);
}

}  // namespace feedline::bindings
