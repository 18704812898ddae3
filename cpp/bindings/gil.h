// All that knows of the GIL. Two rules keep it safe: never wait for the GIL under a mutex that a
// holder of the GIL may want, and never touch a Python object without it.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>
#include <optional>

#include "feedline/base/wait.h"
#include "feedline/memory/task_memory.h"

namespace feedline::bindings {

namespace py = pybind11;

// Holds the GIL, on any thread, whether or not it has it already. Once the interpreter has begun to
// exit, it throws kCancelled on a feed's threads instead.
class WithGil {
 public:
  WithGil();
  ~WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

 private:
  // A task that waited for memory with the GIL would keep the others from freeing any.
  TaskMemory::WithoutWaiting no_waiting_;
  PyGILState_STATE state_;
};

// Releases the GIL. On the main thread, waits and long loops then run Python's signal handlers, and
// throw what those raise as kInterrupted.
class WithoutGil {
 public:
  WithoutGil();
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
  std::optional<Interrupt> signals_;
};

// A reference that the core may copy and drop on any thread.
using SharedObject = std::shared_ptr<PyObject>;
SharedObject share(py::object object);

// Calls Python, with the GIL held. What it raises is thrown as an `Error` of kForeign.
py::object call_with(py::handle function, const py::tuple& arguments);

template <class... Args>
py::object call(py::handle function, Args&&... arguments) {
  return call_with(function, py::make_tuple(std::forward<Args>(arguments)...));
}

// The next item of an iterator, or null at its end. It throws as `call_with` does.
py::object next_of(py::handle iterator);

bool is_main_thread();

// With the GIL held: runs the signal handlers, and throws what they raise as kInterrupted.
void check_signals();

// `timeout` is None or seconds.
Deadline deadline_after(py::handle timeout);

// Whether or not the calling thread has the GIL.
void destroy_without_gil(const std::function<void()>& destroy);

// Shares an object that has a `HomeProcess`. It is destroyed without the GIL, since that may wait
// for threads that want it; and not at all in a forked child.
template <class T, class... Args>
std::shared_ptr<T> make_process_bound(Args&&... arguments) {
  return {new T(std::forward<Args>(arguments)...), [](T* object) {
            if (object->home().is_current()) destroy_without_gil([object] { delete object; });
          }};
}

void bind_lifecycle(py::module_& module);

}  // namespace feedline::bindings
