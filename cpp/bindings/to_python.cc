// From the core's values to Python's.
#include "bindings/convert.h"
#include "bindings/errors.h"
#include "feedline/base/platform.h"
#include "feedline/value/objects.h"

namespace feedline::bindings {
namespace {

py::object literal_to_python(const Array& numbers) {
  if (numbers.rank() == 0 && numbers.dtype() == DType::kInt64)
    return py::int_(*numbers.data<int64_t>());
  if (numbers.rank() == 0 && numbers.dtype() == DType::kFloat64)
    return py::float_(*numbers.data<double>());
  const std::vector shape(numbers.shape().begin(), numbers.shape().end());
  return py::array(to_dtype(numbers.dtype()), shape, numbers.data(), py::none()).attr("tolist")();
}

}  // namespace

py::object Converter::to_python(Value value, bool is_natural) {
  if (is_object(value)) return object_to_python(*value.get<Bytes>(), is_natural);
  if (const auto* bytes = value.get<Bytes>()) return bytes_to_python(*bytes);
  if (auto* array = value.get<Array>()) {
    return array->is_literal() && !is_natural ? literal_to_python(*array)
                                              : array_to_python(std::move(*array));
  }
  if (auto* ragged = value.get<Ragged>()) {
    return call(bridge("make_ragged"), as_natural(std::move(ragged->values())),
                array_to_python(std::move(ragged->row_splits)));
  }
  std::vector<Value>& items = *value.children();
  if (const auto* dict = value.get<Dict>()) {
    py::dict result;
    for (size_t i = 0; i < items.size(); ++i) {
      result[to_str((*dict->keys)[i])] = to_python(std::move(items[i]), is_natural);
    }
    return result;
  }
  py::tuple result(items.size());
  for (size_t i = 0; i < items.size(); ++i) result[i] = to_python(std::move(items[i]), is_natural);
  return value.get<Tuple>()->is_list ? py::object(py::list(result)) : result;
}

py::object Converter::object_to_python(const Bytes& object, bool is_natural) {
  if (object.size() == 0) return py::none();
  py::object loaded = call(bridge("loads"), py::memoryview::from_memory(object.view()));
  if (!is_natural || !call(bridge("may_be_array"), loaded).cast<bool>()) return loaded;
  Value natural = bindings::from_python(loaded, Form::kNatural);
  return is_object(natural) ? loaded : as_natural(std::move(natural));
}

py::object Converter::bytes_to_python(const Bytes& bytes) {
  constexpr size_t kWorthSharing = 256;
  const auto create = [&]() -> py::object {
    if (bytes.kind() == Bytes::Kind::kText) return to_str(bytes.view());
    return checked(PyBytes_FromStringAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size())));
  };
  if (bytes.size() < kWorthSharing || bytes.owner().unique()) return create();
  auto& [kept, object] = strings_out_[{bytes.data(), bytes.header()}];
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
    result = checked(py::detail::npy_api::get().PyArray_Scalar_(
        array.data(), to_dtype(array.dtype()).ptr(), nullptr));
  } else {
    constexpr size_t kWorthReleasingGil = 256 << 10;
    std::optional<WithoutGil> released;
    if (array.nbytes() >= kWorthReleasingGil && !is_exclusive(array)) released.emplace();
    make_exclusive(array);
    released.reset();
    const py::capsule owner(new Buffer(array.owner()),
                            [](void* buffer) { delete static_cast<Buffer*>(buffer); });
    result =
        py::array(to_dtype(array.dtype()), std::vector(array.shape().begin(), array.shape().end()),
                  array.data(), owner);
  }
  if (varlen) varlen_out_.push_back(result);
  return result;
}

}  // namespace feedline::bindings
