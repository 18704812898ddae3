// What `_run/placement.py` describes calls and their places with.
#include <pybind11/stl.h>

#include "bindings/python/caller.h"
#include "bindings/python/python.h"

namespace feedline::bindings {
namespace {

// Refers to a caller without keeping it alive, and with it the processes.
struct WeakCaller {
  std::weak_ptr<Caller> caller;
};

}  // namespace

void bind_placing(py::module_& module) {
  using Keys = std::vector<std::string>;
  py::class_<Link>(module, "Link")
      .def(py::init([](py::handle function, Keys keys, uint64_t salt, bool draws, bool own_copy) {
        return Link{WeakFunction(function), std::move(keys), salt, draws, own_copy};
      }));
  py::classh<Calls>(module, "Calls").def(py::init<std::vector<Link>, Keys, Form, py::handle>());
  py::class_<Part>(module, "Part")
      .def(py::init([](const Calls& calls, std::vector<Meter*> meters,
                       std::optional<RemoteTask> task, py::handle guard, const Program& program) {
        return Part{std::make_shared<const Calls>(calls), std::move(meters), std::move(task),
                    guard.is_none() ? std::nullopt : std::optional(WeakFunction(guard)), program};
      }));
  py::class_<Caller, std::shared_ptr<Caller>>(module, "Caller").def(py::init<>());
  py::class_<WeakCaller>(module, "WeakCaller")
      .def(py::init([](const std::shared_ptr<Caller>& caller) { return WeakCaller{caller}; }))
      .def("set_parts", [](const WeakCaller& weak, std::vector<Part> parts) {
        if (const std::shared_ptr<Caller> caller = weak.caller.lock())
          caller->set_parts(std::move(parts));
      });
}

}  // namespace feedline::bindings
