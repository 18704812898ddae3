#include "bindings/python/calls.h"

#include <algorithm>

#include "feedline/engine/meter.h"
#include "feedline/value/footprint.h"
#include "feedline/value/padding.h"

namespace feedline::bindings {
namespace {

constexpr uint64_t kSaltOfGlobalSeeds = 0x5eed;

// The rest of `key` below `outer`, if it lies there.
std::optional<std::string_view> path_below(std::string_view outer, std::string_view key) {
  if (outer.empty()) return key;
  if (!lies_under(key, outer)) return std::nullopt;
  return key.substr(std::min(outer.size() + 1, key.size()));
}

// `object` with the result of `change` at `path`.
py::object changed_at(const py::object& object, std::string_view path,
                      const std::function<py::object(py::handle)>& change) {
  if (path.empty()) return change(object);
  const py::object found = call(bridge("find_path"), object, to_str(path));
  if (found.is_none()) from_python(object, Form::kAsGiven).at(path);  // which lists the keys
  const auto [value, put] = found.cast<std::pair<py::object, py::object>>();
  return call(put, under_key(path, [&, &value = value] { return change(value); }));
}

}  // namespace

Calls::Calls(std::vector<Link> links, std::vector<std::string> keys, Form form, py::handle seed)
    : links_(std::move(links)), keys_(std::move(keys)), form_(form) {
  if (!seed.is_none()) seed_.emplace(seed);
}

void Calls::advance(Random& random) const {
  for (const Link& link : links_) {
    if (link.draws) random.split();
  }
}

void Calls::call_link(const Link& link, Random& random, std::span<py::object> objects,
                      Converter& converter) const {
  const uint64_t seed = derive_seed(random.child(kSaltOfGlobalSeeds).bits(), link.salt);
  const uint64_t draw = link.draws ? random.split().bits() : 0;
  const auto change = [&](py::handle value) {
    if (seed_) (*seed_)(seed);
    const py::object result = link.draws ? link.function(value, draw) : link.function(value);
    return link.keys.size() > 1 ? converter.unshared(result) : result;  // it may reuse a buffer
  };
  for (const std::string& key : link.keys) {
    for (size_t i = 0; i < keys_.size(); ++i) {
      const std::optional<std::string_view> path = path_below(keys_[i], key);
      if (!path) continue;
      objects[i] =
          under_key(keys_[i], [&] { return changed_at(objects[i], *path, std::ref(change)); });
    }
  }
}

std::vector<py::object> Calls::call(Question question, Converter& converter, Times times) const {
  std::vector<py::object> objects;
  objects.reserve(question.arguments.size());
  for (Value& argument : question.arguments)
    objects.push_back(converter.as_given(std::move(argument)));
  for (size_t i = 0; i < links_.size(); ++i) {
    const Clock::time_point start = Clock::now();
    if (links_[i].needs_own_copy && i > 0) {
      for (py::object& object : objects) object = converter.unshared(object);
    }
    call_link(links_[i], question.random, objects, converter);
    times[i] += nanoseconds_since(start);
  }
  return objects;
}

Outcome Calls::answer(Question question, Converter& converter, Times times) const {
  Outcome outcome;
  try {
    with_python([&] {
      for (size_t i = 0; const py::object& object : call(std::move(question), converter, times)) {
        outcome.values.push_back(
            under_key(keys_[i++], [&] { return converter.from_python(object); }));
      }
    });
  } catch (const std::exception&) {
    outcome.error = Error::current();
  }
  return outcome;
}

Iteration::Iteration(std::shared_ptr<const Calls> calls, Question question, uint64_t skipped)
    : calls_(std::move(calls)),
      question_(std::move(question)),
      skipped_(skipped),
      converter_(calls_->conversion()) {}

Outcome Iteration::advance(size_t most, Times times) {
  Outcome outcome;
  try {
    with_python([&] {
      if (!iterator_) iterator_ = calls_->call(std::move(question_), converter_, times).front();
      const Clock::time_point start = Clock::now();
      while (skipped_ > 0 && next_of(iterator_)) --skipped_;
      take_children(most, outcome);
      times.back() += nanoseconds_since(start);
    });
  } catch (const std::exception&) {
    outcome.error = Error::current();
  }
  return outcome;
}

// Each child is converted as it comes, since the function may go on to change it.
void Iteration::take_children(size_t most, Outcome& outcome) {
  const Clock::time_point due = Clock::now() + std::chrono::milliseconds(10);
  uint64_t bytes = 0;
  while (const py::object child = next_of(iterator_)) {
    outcome.has_more = true;
    converter_.forget_dropped_strings();
    bytes += footprint(outcome.values.emplace_back(converter_.from_python(child)));
    if (outcome.values.size() == most || bytes >= kMostOutcomeBytes || Clock::now() >= due) return;
    outcome.has_more = false;
  }
}

}  // namespace feedline::bindings
