// Values between Python and the core. All of it needs the GIL.
#pragma once

#include <map>
#include <unordered_map>

#include "bindings/numpy_types.h"
#include "feedline/value/value.h"

namespace feedline::bindings {

// Bytes that are not UTF-8 become lone surrogates, as in Python's own file names.
py::str to_str(std::string_view bytes);
// The bytes of a `bytes`, or of a `str` encoded the same way.
std::string text_of(py::handle text);

// Takes over a new reference, or throws what was raised in its place.
py::object checked(PyObject* created);

// What is made of Python's objects. `_base/conversion.py` has the rules for the rarer types.
enum class Form : uint8_t {
  kAsGiven,  // they come back as they are
  kNatural,  // what is an array by nature becomes one, and any other stays
  kArrays,   // all become arrays, text or None, in dicts and tuples
  kImages,   // the same, and palette and CMYK images become RGB
  kTensors,  // TensorFlow's: text is bytes, a list is an array by NumPy's rules, and None is
             // refused
};

struct Conversion {
  Form form = Form::kAsGiven;
  // It is not known yet which values will be used, nor how. So what cannot take the form, or could
  // in several ways, stays an object.
  bool is_early = false;
  // Arrays are views, which last as long as the converter.
  bool borrows = false;
};

// One conversion, or one round trip. A large string that it meets twice is converted once, and an
// array that comes back as it went out is still of variable length.
class Converter {
 public:
  explicit Converter(Conversion conversion) : conversion_(conversion) {}

  // These hand an array's memory over if nothing else uses it, and copy it otherwise.
  py::object as_given(Value value) { return to_python(std::move(value), /*is_natural=*/false); }
  py::object as_natural(Value value) { return to_python(std::move(value), /*is_natural=*/true); }

  // Throws kType, with the key, for what cannot take the form.
  Value from_python(py::handle object) { return from_python(object, 0); }

  // A deep copy, as far as `object` can be copied and others may refer to it.
  py::object unshared(py::handle object) { return unshared(object, /*is_ours=*/true, 0); }

  // For a converter that lives on: lets go of the strings that only it still refers to.
  void forget_dropped_strings();

 private:
  py::object to_python(Value value, bool is_natural);
  py::object object_to_python(const Bytes& object, bool is_natural);
  py::object bytes_to_python(const Bytes& bytes);
  py::object array_to_python(Array array);
  py::object strings_to_python(const Array& strings);
  py::object unshared(py::handle object, bool is_ours, int depth);
  bool is_varlen(py::handle array) const;

  Value from_python(py::handle object, int depth);
  std::optional<Value> plain_from_python(py::handle object, int depth);
  Value converted_from_python(py::handle object, int depth);
  Value list_from_python(py::handle list, int depth);
  Value tensor_from_python(py::handle object);
  Value pickled(py::handle object) const;
  Bytes bytes_from_python(py::handle text);
  Value array_from_python(const py::array& array);
  Value dict_from_python(py::handle object, int depth);
  Value tuple_from_python(py::handle object, int depth);
  Value ragged_from_python(py::handle object, int depth);

  // Each keeps both sides alive, so that no address is used twice.
  std::map<std::pair<const char*, uint64_t>, std::pair<Bytes, py::object>> strings_out_;
  std::unordered_map<PyObject*, std::pair<py::object, Bytes>> strings_in_;
  std::vector<py::object> varlen_out_;
  std::vector<py::object> borrowed_;
  size_t calls_until_sweep_ = 0;
  Conversion conversion_;
};

inline py::object to_python(Value value) { return Converter({}).as_natural(std::move(value)); }
inline Value from_python(py::handle object, Form form = Form::kTensors) {
  return Converter({form}).from_python(object);
}

// Converts the input, and then works on it without the GIL.
template <class Work>
py::object apply_natively(py::handle input, const Work& work, Form form = Form::kTensors) {
  Value value = from_python(input, form);
  std::optional<WithoutGil> released(std::in_place);
  Value result = work(value);
  value = {};
  make_exclusive(result);
  released.reset();
  return to_python(std::move(result));
}

void bind_conversion(py::module_& module);

}  // namespace feedline::bindings
