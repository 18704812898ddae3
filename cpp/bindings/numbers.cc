#include "bindings/numbers.h"

#include "bindings/numpy_types.h"

namespace feedline::bindings {
namespace {

template <class T>
Array scalar(DType dtype, T value) {
  Array array(dtype, {});
  store(array.data(), value);
  return array;
}

// Writes the numbers of nested lists, in order, for as long as they are all of one type.
class LiteralWriter {
 public:
  LiteralWriter(const Array& array, const PyTypeObject* type)
      : shape_(array.shape()), type_(type), to_(array.data()) {}

  bool write(PyObject* object, size_t axis) {
    if (axis == shape_.rank()) return Py_TYPE(object) == type_ && write_number(object);
    if (!PyList_CheckExact(object) || PyList_GET_SIZE(object) != shape_[axis]) return false;
    for (int64_t i = 0; i < shape_[axis]; ++i) {
      if (!write(PyList_GET_ITEM(object, i), axis + 1)) return false;
    }
    return true;
  }

 private:
  bool write_number(PyObject* number) {
    int overflow = 0;
    if (type_ == &PyLong_Type) {
      put(int64_t{PyLong_AsLongLongAndOverflow(number, &overflow)});
    } else if (type_ == &PyFloat_Type) {
      put(PyFloat_AS_DOUBLE(number));
    } else {
      put(number == Py_True);
    }
    return overflow == 0;
  }

  template <class T>
  void put(T value) {
    store(std::exchange(to_, to_ + sizeof value), value);
  }

  const Shape& shape_;
  const PyTypeObject* type_;
  char* to_;
};

// The shape that the first item of each list suggests is checked before anything is allocated.
bool has_shape(PyObject* object, const Shape& shape, size_t axis) {
  if (!PyList_CheckExact(object) || PyList_GET_SIZE(object) != shape[axis]) return false;
  for (int64_t i = 0; axis + 1 < shape.rank() && i < shape[axis]; ++i) {
    if (!has_shape(PyList_GET_ITEM(object, i), shape, axis + 1)) return false;
  }
  return true;
}

}  // namespace

std::optional<Array> literal_array(py::handle object) {
  Shape shape;
  PyObject* first = object.ptr();
  while (first != nullptr && PyList_CheckExact(first) && shape.rank() < Shape::kMaxRank) {
    shape.push_back(PyList_GET_SIZE(first));
    first = PyList_GET_SIZE(first) > 0 ? PyList_GET_ITEM(first, 0) : nullptr;
  }
  const PyTypeObject* type = first != nullptr ? Py_TYPE(first) : &PyFloat_Type;
  if (type != &PyLong_Type && type != &PyFloat_Type && type != &PyBool_Type) return std::nullopt;
  if (shape.rank() > 1 && !has_shape(object.ptr(), shape, 0)) return std::nullopt;
  const DType whole = type == &PyBool_Type ? DType::kBool : DType::kInt64;
  Array array(type == &PyFloat_Type ? DType::kFloat64 : whole, shape);
  if (!LiteralWriter(array, type).write(object.ptr(), 0)) return std::nullopt;
  array.set_literal(true);
  return array;
}

std::optional<Array> numpy_scalar(py::handle object) {
  const std::optional<DType> dtype = dtype_of_scalar(Py_TYPE(object.ptr()));
  if (!dtype) return std::nullopt;
  // The value follows the object's header, where NumPy's `PyArrayScalar_VAL` finds it too.
  return array_of_raw({reinterpret_cast<const char*>(object.ptr() + 1), item_size(*dtype)}, *dtype,
                      {});
}

std::optional<Array> other_number(py::handle object) {
  PyObject* number = object.ptr();
  if (PyComplex_Check(number)) return scalar(DType::kComplex128, PyComplex_AsCComplex(number));
  std::optional<Array> result;
  if (PyFloat_Check(number)) {
    result = scalar(DType::kFloat64, PyFloat_AS_DOUBLE(number));
  } else if (PyLong_Check(number)) {
    int overflow = 0;
    result = scalar(DType::kInt64, int64_t{PyLong_AsLongLongAndOverflow(number, &overflow)});
    if (overflow != 0) result = scalar(DType::kUint64, uint64_t{PyLong_AsUnsignedLongLong(number)});
    if (PyErr_Occurred() != nullptr) {
      PyErr_Clear();
      reject("an integer does not fit in 64 bits");
    }
  }
  if (result) result->set_literal(true);
  return result;
}

}  // namespace feedline::bindings
