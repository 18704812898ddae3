// The base class of the public `Feed`. No Python frame lies between taking an element and handing
// it over, so Ctrl-C cannot lose one there.
#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/engine/engine.h"
#include "bindings/errors.h"
#include "bindings/python/program.h"
#include "feedline/memory/mapped_blocks.h"

namespace feedline::bindings {

py::dict state_to_python(const State& state) {
  py::dict result;
  for (const auto& [name, value] : state.fields()) {
    if (const auto* number = std::get_if<uint64_t>(&value)) {
      result[py::str(name)] = *number;
    } else if (const auto* child = std::get_if<State>(&value)) {
      result[py::str(name)] = state_to_python(*child);
    } else {
      py::list children;
      for (const State& one : std::get<State::List>(value)) children.append(state_to_python(one));
      result[py::str(name)] = children;
    }
  }
  return result;
}

// Python has checked the state's digest, so it is JSON of a depth that Python could handle.
State state_from_python(py::handle object) {
  if (!py::isinstance<py::dict>(object)) refuse_state("a position is not a dict");
  std::vector<State::Field> fields;
  for (const auto [name, value] : py::reinterpret_borrow<py::dict>(object)) {
    State::Field& field = fields.emplace_back(State::Field{text_of(py::str(name)), {}});
    if (py::isinstance<py::int_>(value)) {
      field.value = uint64_t{PyLong_AsUnsignedLongLongMask(value.ptr())};
    } else if (py::isinstance<py::list>(value)) {
      State::List children;
      for (const py::handle child : value) children.push_back(state_from_python(child));
      field.value = std::move(children);
    } else {
      field.value = state_from_python(value);
    }
  }
  return State(std::move(fields));
}

namespace {

// The consumer does the logging, so that the feed's threads need no GIL for it.
void log_warnings(Feed& feed) {
  if (!feed.home().is_current()) return;
  while (const std::optional<Error> error = feed.statistics().skipped.try_pop()) {
    call(bridge("log_skipped"), to_exception(*error));
  }
  while (const std::optional<std::string> text = feed.statistics().warnings.try_pop()) {
    call(bridge("log_warning"), to_str(*text));
  }
}

void show_replay(const Statistics& statistics, std::chrono::duration<double> waited) {
  uint64_t elements = 0;
  for (const Meter& meter : statistics.meters) elements = std::max(elements, meter.handed_on.get());
  call(bridge("show_replay"), elements, waited.count());
}

// As `Feed::wait_until_ready`, but it reports what happens during a long wait.
bool await_element(Feed& feed, Deadline deadline) {
  constexpr std::chrono::seconds kBetweenReports(2);
  const WaitingForElement waiting;
  for (const Clock::time_point start = Clock::now();;) {
    const Clock::time_point report = Clock::now() + kBetweenReports;
    const bool is_last = deadline && *deadline <= report;
    try {
      const WithoutGil released;
      return feed.wait_until_ready(is_last ? *deadline : report);
    } catch (const Error& error) {
      log_warnings(feed);
      if (is_last || error.code != Code::kDeadlineExceeded) throw;
    }
    if (feed.statistics().replays.get() > 0) show_replay(feed.statistics(), Clock::now() - start);
  }
}

// Null at the end.
py::object next_element(PythonFeed& feed, Deadline deadline) {
  std::optional<Value> element = next_value(feed, deadline);
  if (!element) return {};
  const Timed timed(feed.statistics().converting_ns);
  Converter converter({});
  return feed.gives_objects ? converter.as_given(std::move(*element))
                            : converter.as_natural(std::move(*element));
}

py::dict counters(PythonFeed& feed) {
  using namespace py::literals;
  const Statistics& statistics = feed.statistics();
  py::list meters;
  for (const Meter& meter : statistics.meters) {
    meters.append(
        py::dict("handed_on"_a = meter.handed_on.get(), "as_tickets"_a = meter.as_tickets.get(),
                 "worked_on"_a = meter.worked_on.get(), "skipped"_a = meter.skipped.get(),
                 "row_by_row"_a = meter.row_by_row.get(), "callable_ns"_a = meter.callable_ns.get(),
                 "gil_wait_ns"_a = meter.gil_wait_ns.get(), "gil_uses"_a = meter.gil_uses.get(),
                 "busy_ns"_a = meter.busy_ns.get(), "waiting_ns"_a = meter.waiting_ns.get(),
                 "bytes"_a = meter.pooled_bytes.get() + meter.ahead_bytes.get()));
  }
  return py::dict("meters"_a = meters, "ordering_ns"_a = statistics.ordering_ns.get(),
                  "assembly_ns"_a = statistics.assembly_ns.get(),
                  "converting_ns"_a = statistics.converting_ns.get(),
                  "consumer_waiting_ns"_a = statistics.consumer_waiting_ns.get());
}

}  // namespace

std::optional<Value> next_value(Feed& feed, Deadline deadline, State* before) {
  for (bool more = true;;) {
    log_warnings(feed);
    check_signals();
    if (!more) return std::nullopt;
    if (std::optional<Value> element = feed.try_get(before)) return element;
    more = await_element(feed, deadline);
  }
}

void bind_feed(py::module_& module) {
  module.def("keep_block", keep_block);
  module.def("is_orphan_block", is_orphan_block);
  module.def("let_go_of_block", let_go_of_block);
  py::class_<Turns>(module, "Turns").def(py::init<uint64_t, uint64_t>());
  py::class_<PythonFeed, std::shared_ptr<PythonFeed>>(module, "Feed")
      .def(py::init([](std::shared_ptr<Runtime> runtime, Stage& last, py::handle position,
                       bool gives_objects, std::optional<Turns> turns) {
        std::optional<State> state;
        if (!position.is_none()) state = state_from_python(position);
        const WithoutGil released;
        auto feed = make_process_bound<PythonFeed>(std::move(runtime), last, state, turns);
        feed->gives_objects = gives_objects;
        return feed;
      }))
      .def("__next__",
           [](PythonFeed& feed) {
             py::object element = next_element(feed, {});
             if (!element) throw py::stop_iteration();
             return element;
           })
      .def(
          "get",
          [](PythonFeed& feed, py::handle timeout) {
            py::object element = next_element(feed, deadline_after(timeout));
            if (!element) fail(Code::kOutOfRange, "the feed has ended");
            return element;
          },
          py::arg("timeout") = py::none(),
          "The next element. Raises OutOfRangeError at the end, and DeadlineExceededError if "
          "`timeout` seconds pass first, which loses nothing.")
      .def("_close",
           [](PythonFeed& feed) {
             {
               const WithoutGil released;
               feed.close();
             }
             log_warnings(feed);
           })
      .def("_count_outside", &Feed::count_outside)
      .def("_has_finished", &Feed::has_finished)
      .def("_position", [](const PythonFeed& feed) { return state_to_python(feed.state()); })
      .def("_counters", counters);
}

}  // namespace feedline::bindings
