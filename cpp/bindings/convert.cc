// What both directions share, and the core's way to have an object converted.
#include "bindings/convert.h"

#include <pybind11/native_enum.h>

#include "bindings/calling.h"
#include "feedline/value/objects.h"

namespace feedline::bindings {
namespace {

Value converted(const Bytes& pickle, Need need) {
  return with_python([&]() -> Value {
    const py::object object = Converter({}).as_given(pickle);
    if (need != Need::kKeys)
      return from_python(object, need == Need::kImages ? Form::kImages : Form::kArrays);
    const py::object parts = call(bridge("opened"), object);
    return parts.is(object) ? pickle : from_python(parts, Form::kAsGiven);
  });
}

}  // namespace

py::object checked(PyObject* created) {
  if (created == nullptr) throw take_raised(Code::kForeign);
  return py::reinterpret_steal<py::object>(created);
}

py::str to_str(std::string_view bytes) {
  return checked(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "surrogateescape"));
}

std::string text_of(py::handle text) {
  if (!PyUnicode_Check(text.ptr())) return py::bytes(py::reinterpret_borrow<py::object>(text));
  return py::bytes(checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
}

bool Converter::is_varlen(py::handle array) const {
  return std::ranges::any_of(varlen_out_, [&](py::handle out) { return out.is(array); });
}

py::object Converter::unshared(py::handle object, bool is_ours, int depth) {
  PyObject* raw = object.ptr();
  const bool is_fixed = PyLong_CheckExact(raw) || PyFloat_CheckExact(raw) || PyBool_Check(raw) ||
                        PyUnicode_CheckExact(raw) || PyBytes_CheckExact(raw) || object.is_none();
  if (is_fixed || depth > Value::kMaxDepth) return py::reinterpret_borrow<py::object>(object);
  is_ours = is_ours && object.ref_count() == 1;
  if (PyDict_CheckExact(raw)) {
    py::dict copy;
    PyObject* key = nullptr;
    PyObject* item = nullptr;
    for (Py_ssize_t place = 0; PyDict_Next(raw, &place, &key, &item) != 0;)
      copy[key] = unshared(item, is_ours, depth + 1);
    return copy;
  }
  if (PyList_CheckExact(raw) || PyTuple_CheckExact(raw)) {
    py::list copy;
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(raw); ++i)
      copy.append(unshared(PySequence_Fast_GET_ITEM(raw, i), is_ours, depth + 1));
    return PyList_CheckExact(raw) ? py::object(copy) : py::tuple(copy);
  }
  py::object copy = call(bridge("unshared"), object, is_ours);
  if (is_varlen(object)) varlen_out_.push_back(copy);
  return copy;
}

void bind_conversion(py::module_& module) {
  py::native_enum<Form>(module, "Form", "enum.Enum")
      .value("as_given", Form::kAsGiven)
      .value("natural", Form::kNatural)
      .value("arrays", Form::kArrays)
      .finalize();
  convert_object = converted;
}

}  // namespace feedline::bindings
