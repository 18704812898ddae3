// Calling into Python from the threads of the core.
#pragma once

#include "bindings/errors.h"

namespace feedline::bindings {

// Runs `work` with the GIL. No Python exception leaves but inside an `Error`.
template <class Work>
auto with_python(const Work& work) {
  const WithGil gil;
  try {
    return work();
  } catch (py::error_already_set& raised) {
    raised.restore();
    throw take_raised(Code::kForeign);
  }
}

// A function that does not keep its objects alive, so that the collector can see a cycle through
// it.
class WeakFunction {
 public:
  explicit WeakFunction(py::handle function) : reference_(share(py::weakref(function))) {}

  // Needs the GIL.
  template <class... Args>
  py::object operator()(Args&&... arguments) const {
    const py::object function = call(reference_.get());
    if (function.is_none()) fail(Code::kCancelled, "the feed is closed");
    return call(function, std::forward<Args>(arguments)...);
  }

 private:
  SharedObject reference_;
};

// Shares an object whose destructor needs the GIL, or may. It can be dropped on any thread.
template <class T>
std::shared_ptr<T> dropped_with_gil(T* object) {
  return {object, [](T* done) {
            try {
              const WithGil gil;
              delete done;
            } catch (const Error&) {
              return;  // the interpreter is exiting
            }
          }};
}

}  // namespace feedline::bindings
