#include "bindings/gil.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <thread>

#include "bindings/errors.h"
#include "feedline/engine/meter.h"
#include "feedline/engine/threads.h"

namespace feedline::bindings {
namespace {

std::atomic<unsigned long> main_thread = 0;
std::atomic<bool> exiting = false;
// Threads that have found `exiting` unset, and do not have the GIL yet.
std::atomic<int> entering = 0;

// Before 3.14, a finalising interpreter ends any other thread that asks for the GIL by unwinding
// its stack, which C++ frames do not survive. Such a thread sleeps until the process ends instead.
// A destructor stops the unwinding: to catch it while an exception is being handled would abort.
template <class Call>
void parked_at_exit(const Call& may_take_gil) {
  struct Parking {
    ~Parking() {
      if (returned) return;
      while (true) pause();
    }
    bool returned = false;
  } parking;
  may_take_gil();
  parking.returned = true;
}

std::optional<PyGILState_STATE> enter_unless_exiting() {
  ++entering;
  std::optional<PyGILState_STATE> state;
  if (!exiting) parked_at_exit([&] { state = PyGILState_Ensure(); });
  --entering;
  return state;
}

// An anchor keeps one Python thread state for the life of a feed's thread: making one for each call
// is slow, and would reset the user's `threading.local`s.
thread_local bool is_anchored = false;

void drop_anchor() {
  if (!enter_unless_exiting()) return;
  PyGILState_Release(PyGILState_LOCKED);  // the anchor's own count
  parked_at_exit([] { PyGILState_Release(PyGILState_UNLOCKED); });
  is_anchored = false;
}

// With the GIL held.
void hold_anchor() {
  if (is_anchored || !Threads::at_end(drop_anchor)) return;
  is_anchored = true;
  PyGILState_Ensure();
  Threads::accept_signals();
}

bool has_gil() {
#if PY_VERSION_HEX >= 0x030D0000
  return PyThreadState_GetUnchecked() != nullptr;
#else
  const PyThreadState* own = PyGILState_GetThisThreadState();
  return own != nullptr && own == _PyThreadState_UncheckedGet();
#endif
}

// Taking the GIL from a busy thread costs milliseconds, so this does it at most twice a slice.
std::function<void()> signal_check() {
  return [last = Clock::now()]() mutable {
    if (Clock::now() - last < kWaitSlice / 2) return;
    const WithGil gil;
    check_signals();
    last = Clock::now();
  };
}

void refuse_further_entry() {
  exiting = true;
  const WithoutGil released;
  while (entering > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

WithGil::WithGil() {
  if (!is_anchored && PyGILState_GetThisThreadState() != nullptr) {
    parked_at_exit([this] { state_ = PyGILState_Ensure(); });  // one of Python's own threads
    return;
  }
  const std::optional<PyGILState_STATE> state = enter_unless_exiting();
  if (!state) fail(Code::kCancelled, "the interpreter is exiting");
  state_ = *state;
  hold_anchor();
}

WithGil::~WithGil() { PyGILState_Release(state_); }

WithoutGil::WithoutGil() : state_(PyEval_SaveThread()) {
  if (is_main_thread()) signals_.emplace(signal_check(), /*poll=*/true);
}

WithoutGil::~WithoutGil() {
  signals_.reset();
  parked_at_exit([this] { PyEval_RestoreThread(state_); });
}

SharedObject share(py::object object) {
  return {object.release().ptr(), [](PyObject* held) {
            try {
              const WithGil gil;
              parked_at_exit([held] { Py_DecRef(held); });
            } catch (const Error&) {
              // The interpreter is exiting, so the reference may leak.
            }
          }};
}

py::object call_with(py::handle function, const py::tuple& arguments) {
  Working::note_gil_use();
  PyObject* result = nullptr;
  parked_at_exit([&] { result = PyObject_Call(function.ptr(), arguments.ptr(), nullptr); });
  if (result == nullptr) throw take_raised(Code::kForeign);
  return py::reinterpret_steal<py::object>(result);
}

py::object next_of(py::handle iterator) {
  Working::note_gil_use();
  PyObject* item = nullptr;
  parked_at_exit([&] { item = PyIter_Next(iterator.ptr()); });
  if (item == nullptr && PyErr_Occurred() != nullptr) throw take_raised(Code::kForeign);
  return py::reinterpret_steal<py::object>(item);
}

bool is_main_thread() { return PyThread_get_thread_ident() == main_thread; }

void check_signals() {
  if (PyErr_CheckSignals() != 0) throw take_raised(Code::kInterrupted);
}

Deadline deadline_after(py::handle timeout) {
  constexpr double kForEver = 1e9;
  if (timeout.is_none()) return std::nullopt;
  const double seconds = PyFloat_AsDouble(timeout.ptr());
  if (seconds == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    throw py::type_error("timeout must be a number of seconds, or None");
  }
  if (std::isnan(seconds) || seconds < 0) throw py::value_error("timeout must not be negative");
  if (seconds > kForEver) return std::nullopt;
  return Clock::now() + std::chrono::ceil<Clock::duration>(std::chrono::duration<double>(seconds));
}

void destroy_without_gil(const std::function<void()>& destroy) {
  std::optional<WithoutGil> released;
  if (has_gil()) released.emplace();
  destroy();
}

void bind_lifecycle(py::module_& module) {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  pthread_atfork(nullptr, nullptr, [] {
    main_thread = PyThread_get_thread_ident();
    entering = 0;
  });
  module.def("refuse_further_entry", refuse_further_entry);
}

}  // namespace feedline::bindings
