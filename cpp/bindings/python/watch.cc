#include "bindings/python/watch.h"

#include <pybind11/stl.h>

#include <cstring>

#include "bindings/python/python.h"

namespace feedline::bindings {

// A copy of some of this process's memory, and of one attribute.
class Marks {
 public:
  // The spans are addresses and sizes. They go stale too when the module `awaited` is imported.
  Marks(const std::vector<std::pair<uintptr_t, size_t>>& spans, py::object owner, py::str attribute,
        std::optional<py::str> awaited)
      : owner_(std::move(owner)),
        attribute_(std::move(attribute)),
        value_(owner_.attr(attribute_)),
        awaited_(std::move(awaited)) {
    for (const auto& [address, size] : spans) {
      const auto* start =
          reinterpret_cast<const char*>(address);  // NOLINT(performance-no-int-to-ptr)
      copies_.emplace_back(start, std::string(start, size));
    }
  }

  bool are_current() const {
    for (const auto& [start, copy] : copies_) {
      if (std::memcmp(start, copy.data(), copy.size()) != 0) return false;
    }
    return value_.is(owner_.attr(attribute_)) &&
           !(awaited_ && PyDict_Contains(PyImport_GetModuleDict(), awaited_->ptr()) == 1);
  }

 private:
  std::vector<std::pair<const char*, std::string>> copies_;
  py::object owner_;
  py::str attribute_;
  py::object value_;
  std::optional<py::str> awaited_;
};

namespace {

// The GIL guards it. It is never destroyed, since that would need the GIL too.
struct Watch {
  py::object states_now;  // gives an object whose `check` is its `Marks`
  py::object latest;
  const Marks* marks = nullptr;  // those of `latest`
  uint64_t begun = 0;
  uint64_t repairs = 0;
  int open = 0;
  int trials = 0;
};
Watch& watch = *new Watch;
thread_local int open_here = 0;

}  // namespace

WatchedRun::WatchedRun(const Program& program) {
  // Asking for new states lets the program run, so the moment is taken after that.
  const bool was_current = watch.marks != nullptr && watch.marks->are_current();
  if (!was_current) {
    py::object states = call(watch.states_now);
    watch.marks = states.attr("check").cast<const Marks*>();
    std::swap(watch.latest, states);
  }
  before = watch.latest;
  marks_ = watch.marks;
  const bool is_current = was_current || marks_->are_current();
  moment = is_current ? program.moment() : UINT64_MAX;
  began_still = is_current && program.is_waiting();
  repairs = watch.repairs;
  number = ++watch.begun;
  was_alone = watch.open++ == 0;
  ++open_here;
}

bool WatchedRun::end() { return close() && marks_->are_current() && watch.repairs == repairs; }

bool WatchedRun::close() {
  if (!std::exchange(is_open_, false)) return false;
  watch.open = std::max(watch.open - 1, 0);
  --open_here;
  was_alone = was_alone && watch.begun == number;
  return true;
}

bool WatchedRun::must_wait() { return watch.trials > 0; }

void bind_watch(py::module_& module) {
  py::class_<Marks>(module, "Marks")
      .def(py::init<std::vector<std::pair<uintptr_t, size_t>>, py::object, py::str,
                    std::optional<py::str>>())
      .def("are_current", &Marks::are_current);
  py::class_<WatchedRun>(module, "WatchedRun")
      .def(py::init<const Program&>())
      .def("end", &WatchedRun::end)
      .def_readonly("before", &WatchedRun::before)
      .def_readonly("moment", &WatchedRun::moment)
      .def_readonly("began_still", &WatchedRun::began_still)
      .def_readonly("number", &WatchedRun::number)
      .def_readonly("repairs", &WatchedRun::repairs)
      .def_readonly("was_alone", &WatchedRun::was_alone);
  py::class_<Watch, std::unique_ptr<Watch, py::nodelete>>(module, "Watch")
      .def(py::init([](py::object states_now) {
        watch.states_now = std::move(states_now);
        return &watch;
      }))
      .def_readwrite("repairs", &Watch::repairs)
      .def_readwrite("open", &Watch::open)
      .def_readwrite("trials", &Watch::trials)
      .def_static("is_open_here", [] { return open_here > 0; });
}

}  // namespace feedline::bindings
