// The bindings of queues, stages and feeds, each in the file of its name.
#pragma once

#include "bindings/gil.h"
#include "feedline/engine/feed.h"

namespace feedline::bindings {

struct PythonFeed : Feed {
  using Feed::Feed;

  bool gives_objects = false;  // as they are, even those that are arrays by nature
};

py::dict state_to_python(const State& state);
State state_from_python(py::handle object);

// The next element, or nothing at the end. It needs the GIL, and logs the feed's warnings.
std::optional<Value> next_value(Feed& feed, Deadline deadline, State* before = nullptr);

void bind_queues(py::module_& module);
void bind_stages(py::module_& module);
void bind_feed(py::module_& module);
void bind_steps(py::module_& module);
void bind_rows(py::module_& module);
void bind_collect(py::module_& module);
void bind_sending(py::module_& module);

inline void bind_engine(py::module_& module) {
  bind_queues(module);
  bind_rows(module);
  bind_stages(module);
  bind_steps(module);
  bind_feed(module);
  bind_collect(module);
  bind_sending(module);
}

}  // namespace feedline::bindings
