// A user's functions that are called in turn on an element, with no conversion between them. It is
// the same on a feed's threads and in a worker process.
#pragma once

#include <optional>
#include <span>

#include "bindings/calling.h"
#include "bindings/convert.h"
#include "feedline/base/random.h"

namespace feedline::bindings {

// The core refers to a function weakly, and the Python `Feed` holds it. So the garbage collector
// can see a cycle through it, and free the feed.
struct Link {
  WeakFunction function;
  std::vector<std::string> keys;  // it is called on the value at each
  uint64_t salt;                  // sets its global seed apart from those of the element's others
  bool draws;                     // it also gets a seed from the element's generator
  bool needs_own_copy;            // what it gets may be shared with a source or another element
};

struct Question {
  Random random;
  std::vector<Value> arguments;  // the value at each of the `keys` of the calls
};

// Results in the places of the arguments, or some children.
struct Outcome {
  std::vector<Value> values;
  std::optional<Error> error;  // comes after the values
  bool has_more = false;       // of children. With an error, that was only a child's conversion's
};

// A run of calls or of children stops once its results are this large.
inline constexpr uint64_t kMostOutcomeBytes = 1 << 20;

// Nanoseconds for each link.
using Times = std::span<uint64_t>;

// All of it needs the GIL.
class Calls {
 public:
  // Each key of a link lies at or under one of `keys`. `seed`, unless it is None, is called with a
  // seed for the global generators ahead of each function.
  Calls(std::vector<Link> links, std::vector<std::string> keys, Form form, py::handle seed);

  size_t size() const { return links_.size(); }
  Conversion conversion(bool borrows = false) const { return {form_, /*is_early=*/true, borrows}; }

  // Moves `random` on, as the calls do with their copy of it.
  void advance(Random& random) const;

  std::vector<py::object> call(Question question, Converter& converter, Times times) const;
  Outcome answer(Question question, Converter& converter, Times times) const;

 private:
  void call_link(const Link& link, Random& random, std::span<py::object> objects,
                 Converter& converter) const;

  std::vector<Link> links_;
  std::vector<std::string> keys_;
  Form form_;
  std::optional<WeakFunction> seed_;
};

// The children that calls give, whose last function gives an iterator.
class Iteration {
 public:
  // It will pass over the first `skipped`.
  Iteration(std::shared_ptr<const Calls> calls, Question question, uint64_t skipped);

  // Takes at least one child and at most `most`, and stops early so that slow ones flow.
  Outcome advance(size_t most, Times times);

 private:
  void take_children(size_t most, Outcome& outcome);

  std::shared_ptr<const Calls> calls_;
  Question question_;
  uint64_t skipped_;
  Converter converter_;  // one for all, so that the strings which they repeat are shared
  py::object iterator_;
};

}  // namespace feedline::bindings
