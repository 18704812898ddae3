#include "bindings/convert.h"

#include <array>

#include "bindings/errors.h"
#include "feedline/value/rows.h"

namespace feedline::bindings {
namespace {

constexpr size_t kWorthSharing = 256;
constexpr size_t kWorthReleasingGil = 256 << 10;

// NumPy's type numbers, in the order of `DType`.
using Api = py::detail::npy_api;
constexpr int kNumpyHalf = 23;
constexpr std::array<int, 13> kTypeNumbers = {
    Api::NPY_BOOL_,  Api::NPY_INT8_,   Api::NPY_INT16_,  Api::NPY_INT32_,  Api::NPY_INT64_,
    Api::NPY_UINT8_, Api::NPY_UINT16_, Api::NPY_UINT32_, Api::NPY_UINT64_, kNumpyHalf,
    Api::NPY_FLOAT_, Api::NPY_DOUBLE_, Api::NPY_OBJECT_};

py::dtype to_dtype(DType dtype) { return py::dtype(kTypeNumbers[static_cast<size_t>(dtype)]); }

py::object checked(PyObject* created) {
  if (created == nullptr) throw take_raised(Code::kForeign);
  return py::reinterpret_steal<py::object>(created);
}

template <class T>
Array scalar(DType dtype, T value) {
  Array array(dtype, {});
  *array.data<T>() = value;
  return array;
}

Array integer_from_python(py::handle object) {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  if (overflow == 0) return scalar(DType::kInt64, value);
  const uint64_t large = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() == nullptr) return scalar(DType::kUint64, large);
  PyErr_Clear();
  reject("an integer does not fit in 64 bits");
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

}  // namespace

py::str to_str(std::string_view bytes) {
  return checked(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

std::string text_of(py::handle text) { return encoded(text); }

std::optional<DType> dtype_of(const py::dtype& dtype) {
  const char kind = dtype.kind();
  const auto size = static_cast<size_t>(dtype.itemsize());
  if (dtype.byteorder() == '>' || size > 8 || size == 0) return std::nullopt;
  const auto from = [](DType smallest, int steps) {
    return static_cast<DType>(static_cast<int>(smallest) + steps);
  };
  if (kind == 'b') return DType::kBool;
  if (kind == 'i') return from(DType::kInt8, std::countr_zero(size));
  if (kind == 'u') return from(DType::kUint8, std::countr_zero(size));
  if (kind == 'f' && size > 1) return from(DType::kFloat16, std::countr_zero(size) - 1);
  return std::nullopt;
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
  const auto create = [&] {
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
  for (const Bytes& item : strings.items<Bytes>()) {
    Py_XDECREF(std::exchange(*slot++, bytes_to_python(item).release().ptr()));
  }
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
  if (PyBool_Check(raw)) return scalar(DType::kBool, raw == Py_True);
  if (PyLong_Check(raw)) return integer_from_python(object);
  if (PyFloat_Check(raw)) return scalar(DType::kFloat64, PyFloat_AS_DOUBLE(raw));
  if (PyDict_Check(raw)) return dict_from_python(object, depth);
  if (PyTuple_Check(raw)) {
    Tuple tuple;
    for (const py::handle item : object) {
      tuple.items.push_back(under_key(std::to_string(tuple.items.size()),
                                      [&] { return from_python(item, depth + 1); }));
    }
    return tuple;
  }
  if (py::isinstance<py::array>(object)) {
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
  Array result(dtype.value_or(DType::kString), shape_of(array));
  result.set_varlen(
      std::ranges::any_of(varlen_out_, [&](py::handle out) { return out.is(array); }));
  if (!dtype) {
    Bytes* to = result.data<Bytes>();
    for (const py::handle item : array.attr("flat")) {
      if (!is_text(item)) refuse_type(item, " inside a list or an object array");
      *to++ = bytes_from_python(item);
    }
    return result;
  }
  const Shape strides = strides_of(array);
  const auto* from = static_cast<const char*>(array.data());
  std::optional<WithoutGil> released;
  if (result.nbytes() >= kWorthReleasingGil) released.emplace();
  copy_strided(*dtype, result.shape(), strides, from, result.data());
  return result;
}

Value Converter::dict_from_python(py::handle object, int depth) {
  std::vector<std::string> keys;
  std::vector<Value> items;
  // A snapshot, since converting an entry may run code that changes the dict.
  for (const py::handle entry : checked(PyMapping_Items(object.ptr()))) {
    const py::handle key = PyTuple_GET_ITEM(entry.ptr(), 0);
    if (!PyUnicode_Check(key.ptr())) {
      fail(Code::kType, "the keys of a dict must be str, not ", text_of(py::repr(key)));
    }
    items.push_back(under_key(keys.emplace_back(text_of(key)), [&] {
      return from_python(PyTuple_GET_ITEM(entry.ptr(), 1), depth + 1);
    }));
  }
  return Dict{make_keys(std::move(keys)), std::move(items)};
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
