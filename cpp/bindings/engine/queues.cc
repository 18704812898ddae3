// The base class of the public queues. Its methods are the public ones, with no Python in between.
// Each first tries without giving up the GIL, which costs more than moving a small element.
#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/engine/engine.h"
#include "bindings/errors.h"
#include "feedline/queue/value_queue.h"
#include "feedline/value/cast.h"

namespace feedline::bindings {
namespace {

using Dims = std::optional<std::vector<int64_t>>;

std::shared_ptr<ValueQueue> make_queue(size_t capacity,
                                       const std::vector<std::pair<std::string, Dims>>& components,
                                       std::optional<std::vector<std::string>> names, bool pad,
                                       std::optional<std::pair<size_t, uint64_t>> shuffling) {
  ValueQueue::Options options = {.capacity = capacity, .pad = pad};
  for (const auto& [dtype, dims] : components) {
    options.components.push_back(
        {dtype_named(dtype), dims ? std::optional(shape_of(*dims)) : std::nullopt});
  }
  if (names) options.names = make_keys(std::move(*names));
  if (shuffling) options.shuffling = {shuffling->first, shuffling->second};
  return make_process_bound<ValueQueue>(std::move(options));
}

Value component_from(py::handle object, DType dtype) {
  Value value = PyTuple_Check(object.ptr())
                    ? from_python(py::list(py::reinterpret_borrow<py::object>(object)))
                    : from_python(object);
  if (dtype == DType::kString && value.get<Bytes>() != nullptr) return value;
  return exact_cast(value.as_array(), dtype);
}

std::vector<Value> named_components(const ValueQueue::Options& options, py::handle vals) {
  const std::vector<std::string>& names = *options.names;
  const auto has = [vals](const std::string& name) { return vals.contains(to_str(name)); };
  if (!PyDict_Check(vals.ptr()) || py::len(vals) != names.size() ||
      !std::ranges::all_of(names, has)) {
    reject("expected a dict with exactly the queue's names, ", quote_all(names));
  }
  std::vector<Value> values;
  values.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    values.push_back(under_key(names[i], [&] {
      return component_from(vals[to_str(names[i])], options.components[i].dtype);
    }));
  }
  return values;
}

std::vector<Value> listed_components(const ValueQueue::Options& options, py::handle vals) {
  if (PyDict_Check(vals.ptr())) reject("got a dict, but the queue has no names");
  const size_t wanted = options.components.size();
  const bool listed = PyList_Check(vals.ptr()) || PyTuple_Check(vals.ptr());
  const py::tuple items = listed ? py::tuple(py::reinterpret_borrow<py::object>(vals))
                                 : py::tuple(py::make_tuple(vals));
  if (items.size() != wanted) {
    reject("got ", items.size(), " components, but the queue has ", wanted,
           wanted == 1 ? "; a list or tuple lists the components, so wrap a list in another" : "");
  }
  std::vector<Value> values;
  values.reserve(wanted);
  for (size_t i = 0; i < wanted; ++i) {
    values.push_back(under_key(wanted == 1 ? "" : std::to_string(i), [&] {
      return component_from(items[i], options.components[i].dtype);
    }));
  }
  return values;
}

std::vector<Value> components_of(const ValueQueue& queue, py::handle vals) {
  const ValueQueue::Options& options = queue.options();
  try {
    return options.names ? named_components(options, vals) : listed_components(options, vals);
  } catch (Error& error) {
    if (!error.cause) error.reason = "vals: " + error.reason;
    throw;
  }
}

void enqueue(ValueQueue& queue, py::handle vals, py::handle timeout) {
  const Deadline deadline = deadline_after(timeout);
  Value element = queue.element_of(components_of(queue, vals));
  if (queue.try_enqueue(element)) return;
  const WithoutGil released;
  size_t enqueued = 0;
  queue.enqueue({&element, 1}, enqueued, deadline);
}

void enqueue_many(ValueQueue& queue, py::handle vals, py::handle timeout) {
  const Deadline deadline = deadline_after(timeout);
  std::vector<Value> columns = components_of(queue, vals);
  size_t enqueued = 0;
  try {
    const WithoutGil released;
    std::vector<Value> elements = queue.elements_of(std::move(columns));
    queue.enqueue(elements, enqueued, deadline);
  } catch (const Error& error) {
    if (error.code != Code::kDeadlineExceeded) throw;
    const py::object exception = to_exception(error);
    exception.attr("enqueued") = enqueued;
    throw carrying(Code::kForeign, exception);
  }
}

template <class Work>
void give_back_on_failure(ValueQueue& queue, std::vector<Value>& taken, const Work& work) {
  try {
    work();
  } catch (const std::exception&) {
    queue.give_back(std::move(taken));
    throw;
  }
}

// A Ctrl-C that came late in a wait would be raised after the return, and lose what was returned.
void give_back_on_signal(ValueQueue& queue, std::vector<Value>& taken) {
  give_back_on_failure(queue, taken, [] { check_signals(); });
}

py::object dequeue(ValueQueue& queue, py::handle timeout) {
  const Deadline deadline = deadline_after(timeout);
  if (std::optional<Value> element = queue.try_dequeue()) return to_python(std::move(*element));
  std::vector<Value> taken;
  {
    const WithoutGil released;
    taken.push_back(queue.dequeue(deadline));
  }
  give_back_on_signal(queue, taken);
  return to_python(std::move(taken.front()));
}

template <bool kAllowFewer>
py::object dequeue_many(ValueQueue& queue, int64_t count, py::handle timeout) {
  const Deadline deadline = deadline_after(timeout);
  if (count < 0) throw py::value_error(concat("n must not be negative, got ", count));
  std::vector<Value> taken;
  Value batch;
  {
    const WithoutGil released;
    taken = queue.dequeue_many(count, kAllowFewer, deadline);
    give_back_on_failure(queue, taken, [&] { batch = queue.batch_of(taken); });
  }
  give_back_on_signal(queue, taken);
  taken.clear();
  return to_python(std::move(batch));
}

void close(ValueQueue& queue, bool cancel, const py::object& error) {
  if (!error.is_none() && !PyExceptionInstance_Check(error.ptr())) {
    throw py::type_error("error must be an exception, or None");
  }
  queue.close(cancel,
              error.is_none() ? std::nullopt : std::optional(carrying(Code::kForeign, error)));
}

}  // namespace

void bind_queues(py::module_& module) {
  const auto timeout = py::arg("timeout") = py::none();
  py::class_<ValueQueue, std::shared_ptr<ValueQueue>>(module, "Queue")
      .def(py::init(&make_queue))
      .def("enqueue", enqueue, py::arg("vals"), timeout,
           "Copies one element in, waiting for room. A list or tuple lists its components.")
      .def("enqueue_many", enqueue_many, py::arg("vals"), timeout,
           "Enqueues the rows of the components in order, with no other thread's in between.")
      .def("dequeue", dequeue, timeout, "Takes one element. Raises OutOfRangeError at the end.")
      .def("dequeue_many", dequeue_many<false>, py::arg("n"), timeout,
           "Takes exactly n elements, stacked; or none, and raises.")
      .def("dequeue_up_to", dequeue_many<true>, py::arg("n"), timeout,
           "As dequeue_many, but a closed queue gives its last few.")
      .def("close", close, py::arg("cancel_pending_enqueues") = false, py::kw_only(),
           py::arg("error") = py::none(),
           "Ends the input. Consumers get what is queued, then `error` or OutOfRangeError.")
      .def("size", &ValueQueue::size, "How many elements are queued.")
      .def("is_closed", &ValueQueue::is_closed, "Whether close has been called.");
}

}  // namespace feedline::bindings
