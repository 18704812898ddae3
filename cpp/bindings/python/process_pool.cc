// The life of worker processes: what `_run/processes.py` starts them with, and what ends them.
#include "feedline/process/process_pool.h"

#include <poll.h>
#include <pybind11/stl.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <csignal>
#include <thread>

#include "bindings/python/protocol.h"
#include "bindings/python/python.h"

namespace feedline::bindings {
namespace {

// Refers to a feed's pool without keeping it alive, which is for the feed's stages to do.
struct WeakProcessPool {
  std::weak_ptr<ProcessPool> pool;
};

// A user's code may never return, so a thread that needs no GIL kills the process's group. It is
// born deaf to signals, or the user's code would run on while this thread took a fatal one.
void end_with_parent(pid_t parent, int socket) {
  sigset_t all;
  sigset_t own;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &own);
  std::thread([parent, socket] {
    constexpr int kCheckMs = 100;
    // A forked copy of the parent may hold the socket open.
    for (pollfd hung_up = {socket, 0, 0};
         ::poll(&hung_up, 1, kCheckMs) <= 0 && ::getppid() == parent;) {
    }
    ::kill(0, SIGKILL);
  }).detach();
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
}

// Process 1 of a container may never reap them.
void adopt_orphans() {
#ifdef __linux__
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
}

}  // namespace

void bind_process_pool(py::module_& module) {
  py::class_<ForkServer, std::shared_ptr<ForkServer>>(module, "ForkServer")
      .def(py::init<pid_t, int>())
      .def("is_sound", &ForkServer::is_sound);
  py::class_<ProcessPool, std::shared_ptr<ProcessPool>>(module, "ProcessPool")
      .def(py::init<size_t>())
      .def("start", &ProcessPool::start)
      .def("program", &ProcessPool::program);
  py::class_<WeakProcessPool>(module, "WeakProcessPool")
      .def(py::init([](const std::shared_ptr<ProcessPool>& pool) { return WeakProcessPool{pool}; }))
      .def("get", [](const WeakProcessPool& weak) -> std::optional<std::shared_ptr<ProcessPool>> {
        if (std::shared_ptr<ProcessPool> pool = weak.pool.lock()) return pool;
        return std::nullopt;
      });
  py::class_<RemoteTask>(module, "RemoteTask")
      .def(py::init<std::shared_ptr<ProcessPool>, uint64_t>())
      .def_readonly("number", &RemoteTask::number);
  module.attr("LINES_FOR_A_PROCESS") = ProcessPool::kLinesForAProcess;
  module.def("end_with_parent", end_with_parent);
  // Python's own call is missing from conda's builds.
  module.def("open_memory_file", [] { return make_memory_file().release(); });
  module.def("adopt_orphans", adopt_orphans);
}

}  // namespace feedline::bindings
