#include "bindings/python/program.h"

#include <atomic>
#include <thread>

#include "bindings/python/python.h"

namespace feedline::bindings {
namespace {

// The main thread may hold a lock that the feed needs, so it is never held for longer.
constexpr std::chrono::milliseconds kLongestHold(250);

// The GIL guards all of these.
struct Consumers {
  int waiting = 0;
  uint64_t turns = 0;  // how often one has gone on
};
Consumers main_consumer;
Consumers all_consumers;
bool is_tick_pending = false;
bool is_held = false;
std::atomic<int> holders = 0;

// Python calls it on the main thread, as soon as that runs any code.
int tick(void* /*unused*/) {
  if (holders > 0) {
    is_held = true;
    {
      const WithoutGil released;
      for (const auto due = Clock::now() + kLongestHold; holders > 0 && Clock::now() < due;)
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    is_held = false;
  }
  is_tick_pending = false;
  ++main_consumer.turns;
  return 0;
}

}  // namespace

uint64_t Program::moment() const {
  if (!is_tick_pending) is_tick_pending = Py_AddPendingCall(tick, nullptr) == 0;
  if (!is_tick_pending) ++main_consumer.turns;
  return main_consumer.turns + (is_main_ ? 0 : all_consumers.turns);
}

bool Program::is_waiting() const {
  return is_main_ ? is_held || main_consumer.waiting > 0 : all_consumers.waiting > 0;
}

WaitingForElement::WaitingForElement() {
  ++all_consumers.waiting;
  if (is_main_thread()) ++main_consumer.waiting;
}

WaitingForElement::~WaitingForElement() {
  all_consumers = {all_consumers.waiting - 1, all_consumers.turns + 1};
  if (is_main_thread()) main_consumer = {main_consumer.waiting - 1, main_consumer.turns + 1};
}

void bind_program(py::module_& module) {
  py::class_<Program>(module, "Program")
      .def(py::init<>())
      .def("moment", &Program::moment)
      .def("is_main", &Program::is_main)
      .def("is_waiting", &Program::is_waiting)
      .def_static("is_wanted", [] { return all_consumers.waiting > 0; })
      .def_static("require_running", [] { Interrupt::check(); })
      .def_static("hold", [] { ++holders; })
      .def_static("release", [] { --holders; });
  pthread_atfork(nullptr, nullptr, [] {
    main_consumer.waiting = all_consumers.waiting = 0;
    holders = 0;
  });
}

}  // namespace feedline::bindings
