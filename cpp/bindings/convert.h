// Values between Python and the core. All of it needs the GIL.
#pragma once

#include <pybind11/numpy.h>

#include <map>
#include <unordered_map>

#include "bindings/gil.h"
#include "feedline/value/value.h"

namespace feedline::bindings {

// Bytes that are not UTF-8 become lone surrogates, as in Python's own file names.
py::str to_str(std::string_view bytes);
// The bytes of a `bytes`, or of a `str` encoded the same way.
std::string text_of(py::handle text);

// Nothing unless it is a number type of the core's, in this machine's byte order.
std::optional<DType> dtype_of(const py::dtype& dtype);
Shape shape_of(const std::vector<int64_t>& dims);
Shape shape_of(const py::array& array);
Shape strides_of(const py::array& array);

// One conversion, or one round trip. A large string that it meets twice is converted once, and an
// array that comes back as it went out is still of variable length.
class Converter {
 public:
  // With `borrows`, `from_python` gives views of arrays, which last as long as the converter.
  explicit Converter(bool borrows = false) : borrows_(borrows) {}

  bool keeps_text = true;

  // Hands an array's memory over if nothing else uses it, and copies it otherwise.
  py::object to_python(Value value);

  // Copies, unless it borrows. Throws kType, with the key, for what is not an element.
  Value from_python(py::handle object) { return from_python(object, 0); }

  // For a converter that lives on: lets go of the strings that only it still refers to.
  void forget_dropped_strings();

 private:
  py::object bytes_to_python(const Bytes& bytes);
  py::object array_to_python(Array array);
  py::object strings_to_python(const Array& strings);

  Value from_python(py::handle object, int depth);
  Bytes bytes_from_python(py::handle text);
  Value array_from_python(const py::array& array);
  Value dict_from_python(py::handle object, int depth);
  Value ragged_from_python(py::handle object, int depth);

  // Each keeps both sides alive, so that no address is used twice.
  std::map<std::pair<const char*, size_t>, std::pair<Bytes, py::object>> strings_out_;
  std::unordered_map<PyObject*, std::pair<py::object, Bytes>> strings_in_;
  std::vector<py::object> varlen_out_;
  std::vector<py::object> borrowed_;
  size_t calls_until_sweep_ = 0;
  bool borrows_;
};

inline py::object to_python(Value value) { return Converter().to_python(std::move(value)); }
inline Value from_python(py::handle object) {
  Converter converter;
  converter.keeps_text = false;
  return converter.from_python(object);
}

// Converts the input, and then works on it without the GIL.
template <class Work>
py::object apply_natively(py::handle input, const Work& work) {
  const Value value = from_python(input);
  std::optional<WithoutGil> released(std::in_place);
  Value result = work(value);
  make_exclusive(result);
  released.reset();
  return to_python(std::move(result));
}

}  // namespace feedline::bindings
