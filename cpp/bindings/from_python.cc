// From Python's values to the core's.
#include <algorithm>
#include <array>

#include "bindings/convert.h"
#include "bindings/errors.h"
#include "bindings/numbers.h"
#include "feedline/value/evening.h"
#include "feedline/value/objects.h"
#include "feedline/value/rows.h"

namespace feedline::bindings {
namespace {

std::string type_name(py::handle object) { return quote(Py_TYPE(object.ptr())->tp_name); }

[[noreturn]] void refuse_type(py::handle object, std::string_view where = "") {
  fail(Code::kType, "an object of type ", type_name(object), where,
       " is not a value; use arrays, numbers, bytes or str, in dicts and tuples");
}

bool is_text(py::handle object) {
  return PyBytes_Check(object.ptr()) || PyUnicode_Check(object.ptr());
}

// Nothing for a `str` with a lone surrogate. The view lasts as long as `text`.
std::optional<std::string_view> view_of(py::handle text) {
  if (PyBytes_Check(text.ptr()))
    return std::string_view(PyBytes_AS_STRING(text.ptr()), PyBytes_GET_SIZE(text.ptr()));
  Py_ssize_t size = 0;
  if (const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size))
    return std::string_view(data, size);
  PyErr_Clear();
  return std::nullopt;
}

bool is_plain_text(py::handle object) {
  return PyBytes_CheckExact(object.ptr()) ||
         (PyUnicode_CheckExact(object.ptr()) && view_of(object));
}

bool has_text_keys(py::handle dict) {
  return std::ranges::all_of(py::reinterpret_borrow<py::dict>(dict), [](const auto& entry) {
    return PyUnicode_CheckExact(entry.first.ptr());
  });
}

// Whether the core has its dtype, or it holds only objects for which `is_string` is true.
bool is_plain_array(const py::array& array, bool (*is_string)(py::handle)) {
  if (array.dtype().kind() != 'O') return dtype_of(array.dtype()).has_value();
  for (const py::handle item : array.attr("flat")) {
    if (!is_string(item)) return false;
  }
  return true;
}

bool is_exactly_array(py::handle object) {
  return Py_TYPE(object.ptr()) == py::detail::npy_api::get().PyArray_Type_;
}

// Whether a list of it is an array by nature, or a tuple of such.
bool is_array_by_nature(const Value& item) {
  const auto* tuple = item.get<Tuple>();
  if (tuple == nullptr) return item.get<Dict>() == nullptr && !is_object(item);
  return !tuple->is_list && std::ranges::all_of(tuple->items, is_array_by_nature);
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
      fail(Code::kType, "the keys of a dict must be str, not ", text_of(py::repr(key)),
           "; change them, or batch with collate=");
    }
    names.push_back(text_of(key));
  }
  return recent[oldest++ % recent.size()] = make_keys(std::move(names));
}

}  // namespace

Value Converter::from_python(py::handle object, int depth) {
  if (depth > Value::kMaxDepth) reject("an element may nest at most ", Value::kMaxDepth, " deep");
  if (std::optional<Value> plain = plain_from_python(object, depth)) return std::move(*plain);
  if (conversion_.form == Form::kAsGiven) return pickled(object);
  try {
    return converted_from_python(object, depth);
  } catch (const Error& error) {
    const bool may_stay = conversion_.is_early || conversion_.form == Form::kNatural;
    if (!may_stay || !error.is_fault_of_data() || error.cause) throw;
  }
  return pickled(object);
}

// What the core holds without any loss.
std::optional<Value> Converter::plain_from_python(py::handle object, int depth) {
  if (is_plain_text(object)) return bytes_from_python(object);
  if (PyDict_CheckExact(object.ptr()) && has_text_keys(object))
    return dict_from_python(object, depth);
  if (PyTuple_CheckExact(object.ptr())) return tuple_from_python(object, depth);
  if (is_exactly_array(object)) {
    const auto array = py::reinterpret_borrow<py::array>(object);
    if (array.ndim() == 0 || !is_plain_array(array, is_plain_text)) return std::nullopt;
    return array_from_python(array);
  }
  if (std::optional<Array> numbers = literal_array(object)) {
    numbers->set_literal(conversion_.form != Form::kTensors);
    return std::move(*numbers);
  }
  if (std::optional<Array> number = numpy_scalar(object)) return std::move(*number);
  if (object.is_none() && conversion_.form != Form::kTensors) return none();
  if (py::type::handle_of(object).is(bridge("Ragged"))) return ragged_from_python(object, depth);
  return std::nullopt;
}

Value Converter::converted_from_python(py::handle object, int depth) {
  if (is_text(object)) return bytes_from_python(object);
  if (std::optional<Array> number = other_number(object)) return std::move(*number);
  if (PyDict_Check(object.ptr())) return dict_from_python(object, depth);
  if (py::isinstance(object, bridge("Ragged"))) return ragged_from_python(object, depth);
  if (conversion_.form == Form::kTensors)
    return PyTuple_Check(object.ptr()) ? tuple_from_python(object, depth)
                                       : tensor_from_python(object);
  if (PyList_Check(object.ptr())) return list_from_python(object, depth);
  if (is_exactly_array(object)) {
    const auto array = py::reinterpret_borrow<py::array>(object);
    if (is_plain_array(array, is_text)) return array_from_python(array);
  }
  const char* rule = conversion_.form == Form::kNatural  ? "by_nature"
                     : conversion_.form == Form::kImages ? "for_image_ops"
                                                         : "for_arrays";
  const auto [plainer, refusal, time_unit] =
      call(bridge(rule), object, conversion_.is_early)
          .cast<std::tuple<py::object, py::object, uint8_t>>();
  if (!refusal.is_none()) fail(Code::kType, text_of(refusal));
  Value value = from_python(plainer, depth + 1);
  if (time_unit != 0) value.get<Array>()->set_time_unit(time_unit);
  return value;
}

Value Converter::list_from_python(py::handle list, int depth) {
  const bool is_natural = conversion_.form == Form::kNatural;
  std::vector<Value> items;
  for (const py::handle item : checked(PyList_AsTuple(list.ptr()))) {
    if (is_natural && PyDict_Check(item.ptr())) return pickled(list);
    // Tuples in a list are its rows, as for NumPy.
    const bool is_row = PyTuple_CheckExact(item.ptr());
    items.push_back(from_python(is_row ? checked(PySequence_List(item.ptr())) : item, depth + 1));
    if (is_natural && !is_array_by_nature(items.back())) return pickled(list);
  }
  if (items.empty()) return *literal_array(py::list());
  const auto is_undecided = [](Value& item) {
    bool found = false;
    for_each_leaf(item, [&](const Value& leaf) { found |= is_object(leaf) && !is_none(leaf); });
    return found;
  };
  if (std::ranges::any_of(items, is_undecided)) return pickled(list);
  Value value = from_list(std::move(items));
  const bool is_uneven = value.get<Ragged>() != nullptr || !is_array_by_nature(value);
  return is_natural && is_uneven ? pickled(list) : value;
}

Value Converter::tensor_from_python(py::handle object) {
  const py::object plain = call(bridge("to_plain_array"), object);
  if (py::isinstance<py::str>(plain)) fail(Code::kType, text_of(plain));
  if (plain.is_none()) refuse_type(object);
  return array_from_python(plain);
}

Value Converter::pickled(py::handle object) const {
  py::list chunks;
  try {
    chunks = call(bridge("dump_in_chunks"), object);
  } catch (const Error& error) {
    if (!error.is_fault_of_data()) throw;
    fail(Code::kType, "an object of type ", type_name(object), " cannot be pickled (",
         text_of(py::str(carried_by(error))),
         "), so it can pass only from a data set or a map straight to the next map or flat_map",
         conversion_.form == Form::kArrays ? ", and not to a batch or to collate" : "");
  }
  size_t size = 0;
  for (const py::handle chunk : chunks) size += py::len(chunk);
  Buffer pickle(size);
  char* to = pickle.data();
  for (const py::handle chunk : chunks) {
    const Py_buffer& view = *PyMemoryView_GET_BUFFER(chunk.ptr());
    to = std::copy_n(static_cast<const char*>(view.buf), view.len, to);
  }
  return Bytes(std::move(pickle)).as(Bytes::Kind::kObject);
}

Bytes Converter::bytes_from_python(py::handle text) {
  constexpr size_t kWorthSharing = 256;
  if (const auto known = strings_in_.find(text.ptr()); known != strings_in_.end()) {
    return known->second.second;
  }
  const std::optional<std::string_view> view = view_of(text);
  Bytes bytes = view ? Bytes::copy_of(*view) : Bytes::copy_of(text_of(text));
  if (PyUnicode_Check(text.ptr()) && conversion_.form != Form::kTensors)
    bytes = std::move(bytes).as(Bytes::Kind::kText);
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
  const int plain = int{py::array::c_style} | py::detail::npy_api::NPY_ARRAY_ALIGNED_;
  const bool borrows = conversion_.borrows && dtype && (array.flags() & plain) == plain;
  auto* data = static_cast<char*>(const_cast<void*>(array.data()));
  Array result = borrows ? Array(*dtype, shape_of(array), {}, data)
                         : Array(dtype.value_or(DType::kString), shape_of(array));
  result.set_varlen(is_varlen(array));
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
  constexpr size_t kWorthReleasingGil = 256 << 10;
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

Value Converter::tuple_from_python(py::handle object, int depth) {
  Tuple tuple;
  for (const py::handle item : object) {
    tuple.items.push_back(under_key(std::to_string(tuple.items.size()),
                                    [&] { return from_python(item, depth + 1); }));
  }
  return tuple;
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
