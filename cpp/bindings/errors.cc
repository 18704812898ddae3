#include "bindings/errors.h"

#include <pybind11/stl.h>

#include "bindings/convert.h"

namespace feedline::bindings {
namespace {

// Never released: it may be needed while the interpreter takes its modules apart.
py::handle bridge_module;

bool tells_of_machine(py::handle raised) {
  for (PyObject* kind : {PyExc_MemoryError, PyExc_ImportError, PyExc_ConnectionError,
                         PyExc_TimeoutError, PyExc_PermissionError}) {
    if (PyErr_GivenExceptionMatches(raised.ptr(), kind) != 0) return true;
  }
  if (PyErr_GivenExceptionMatches(raised.ptr(), PyExc_OSError) == 0) return false;
  const py::object number = py::getattr(raised, "errno", py::none());
  if (!py::isinstance<py::int_>(number)) return false;
  for (const int known : {EMFILE, ENFILE, ENOMEM, ENOSPC, EDQUOT, EIO, EAGAIN, ESTALE, ENETDOWN,
                          ENETUNREACH, EHOSTUNREACH, ENOTCONN}) {
    if (number.equal(py::int_(known))) return true;
  }
  return false;
}

// Libraries wrap what went wrong in errors of their own, so the causes are looked at too.
bool has_cause_in_machine(py::object raised) {
  constexpr int kDeepest = 8;  // a chain of causes may be a circle
  for (int depth = 0; raised && depth < kDeepest; ++depth) {
    if (tells_of_machine(raised)) return true;
    PyObject* cause = PyException_GetCause(raised.ptr());
    raised =
        py::reinterpret_steal<py::object>(cause ? cause : PyException_GetContext(raised.ptr()));
  }
  return false;
}

// No data is so bad that sound code raises these.
bool is_bug(py::handle raised) {
  return PyErr_GivenExceptionMatches(raised.ptr(), PyExc_NameError) != 0 ||
         PyErr_GivenExceptionMatches(raised.ptr(), PyExc_AttributeError) != 0;
}

// Such as a file that has changed, or a missing extra. A failed system call goes by its number.
bool is_failed_precondition(py::handle raised) {
  const py::object kind = bridge("errors").attr("FailedPreconditionError");
  return PyErr_GivenExceptionMatches(raised.ptr(), kind.ptr()) != 0 &&
         PyErr_GivenExceptionMatches(raised.ptr(), PyExc_OSError) == 0;
}

class PythonCause final : public Cause {
 public:
  explicit PythonCause(py::object raised)
      : fatal_(PyErr_GivenExceptionMatches(raised.ptr(), PyExc_Exception) == 0),
        of_data_(!fatal_ && !is_bug(raised) && !is_failed_precondition(raised) &&
                 !has_cause_in_machine(raised)),
        traceback_(share(raised.attr("__traceback__"))),
        exception_(share(std::move(raised))) {}

  bool is_fatal() const override { return fatal_; }

  bool is_fault_of_data() const override { return of_data_; }

  void drop_locals() const noexcept override {
    try {
      const WithGil gil;
      if (of_data_) call(bridge("drop_locals"), exception());
    } catch (const std::exception&) {
      return;  // the interpreter is exiting
    }
  }

  // With its first traceback, however often it has been raised since.
  py::object exception() const {
    PyException_SetTraceback(exception_.get(), traceback_.get());
    return py::reinterpret_borrow<py::object>(exception_.get());
  }

 private:
  bool fatal_;
  bool of_data_;
  SharedObject traceback_;
  SharedObject exception_;
};

py::tuple to_tuple(const Place& place) {
  const auto text = [](const std::optional<std::string>& bytes) -> py::object {
    return bytes ? to_str(*bytes) : py::object(py::none());
  };
  return py::make_tuple(text(place.path), place.record, place.offset, text(place.key));
}

}  // namespace

py::object bridge(const char* name) { return bridge_module.attr(name); }

Error carrying(Code code, py::object exception) {
  Error error(code, "");
  error.cause = std::make_shared<PythonCause>(std::move(exception));
  return error;
}

Error take_raised(Code code) {
  const py::error_already_set raised;
  if (raised.trace()) PyException_SetTraceback(raised.value().ptr(), raised.trace().ptr());
  return carrying(code, raised.value());
}

py::object carried_by(const Error& error) {
  return error.cause ? static_cast<const PythonCause&>(*error.cause).exception() : py::none();
}

py::object to_exception(const Error& error) {
  return call(bridge("make_exception"), static_cast<int>(error.code), to_str(error.reason),
              to_tuple(error.place), to_tuple(error.origin), error.system_errno, carried_by(error));
}

Error unwrapped(const Error& error) {
  const py::object parts = call(bridge("describe_exception"), carried_by(error));
  if (parts.is_none()) return error;
  const auto [code, reason, number] = parts.cast<std::tuple<int, std::string, int>>();
  Error own(static_cast<Code>(code), reason);
  own.system_errno = number;
  return own;
}

void bind_errors() {
  // Now, because the first error may come when descriptors or privileges are gone, or at exit.
  bridge_module = py::module_::import("feedline._bridge").release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    py::object exception;
    try {
      try {
        std::rethrow_exception(std::move(thrown));
      } catch (const Error& error) {
        exception = to_exception(error);
      } catch (const std::bad_alloc&) {
        exception = to_exception(Error(Code::kResourceExhausted, "out of memory"));
      }
    } catch (const Error& second) {  // such as Ctrl-C while the first was being made
      exception = carried_by(second);
    }
    PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(exception.ptr())), exception.ptr());
  });
}

}  // namespace feedline::bindings
