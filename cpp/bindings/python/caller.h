// Calls in the place where they run, which Python may change while the feed runs.
#pragma once

#include <mutex>

#include "bindings/python/protocol.h"
#include "bindings/python/watch.h"
#include "feedline/engine/meter.h"

namespace feedline::bindings {

// Some of the links of a call, which run in one place. It is nearly always all of them.
struct Part {
  std::shared_ptr<const Calls> calls;
  std::vector<Meter*> meters;      // one for each link
  std::optional<RemoteTask> task;  // none for this process
  // It returns whether an outcome stands; if not, the parts have changed. For a task, it gets the
  // error of loading that. Here, it gets the work, which it may do again, and the `WatchedRun` in
  // which the generators have moved; or None if it is to do the work and the watching itself.
  std::optional<WeakFunction> guard;
  Program program;
  // The GIL guards these.
  mutable uint64_t runs = 0;
  mutable bool has_begun = false;  // a run has stood
};
using Parts = std::shared_ptr<const std::vector<Part>>;

struct RemoteRequest {
  Request kind;
  uint64_t number;
  std::span<const Question> questions = {};
  uint64_t skipped = 0;
  std::optional<size_t> process = {};
};

struct RemoteAnswer {
  std::vector<Outcome> outcomes;
  uint64_t iteration = 0;
  size_t process = 0;
};

// Where a question's element came from, in case a process dies with it.
using PlaceOf = std::function<Place(size_t question)>;

// Safe on any number of threads, none of which may hold the GIL.
class Caller {
 public:
  Parts parts() const;
  void set_parts(std::vector<Part> parts);

  // The outcomes of the first few questions, and of at least one.
  std::vector<Outcome> ask(std::span<const Question> questions, const PlaceOf& place_of) const;

 private:
  mutable std::mutex mutex_;
  Parts parts_;
};

// These give nothing, or false, if the parts have changed.
std::optional<std::vector<Outcome>> ask_in_turn(std::span<const Part> parts,
                                                std::span<const Question> questions,
                                                const PlaceOf& place_of);
std::optional<RemoteAnswer> exchange(const Part& part, const RemoteRequest& request,
                                     const PlaceOf& place_of);
bool work_here(const Part& part, const std::function<void(Times)>& work);

}  // namespace feedline::bindings
