#include "bindings/python/caller.h"

#include <numeric>

#include "feedline/value/footprint.h"

namespace feedline::bindings {
namespace {

// A run in this process stops after so long, so that the program seldom draws meanwhile.
constexpr std::chrono::milliseconds kLongestRunHere(1);
// Python's threads take turns after so long.
constexpr uint64_t kSwitchIntervalNs = 5'000'000;

// A refusal is no fault of the data, so `skip_errors` does not hide it.
template <class... Arguments>
bool is_let_stand(const Part& part, const Arguments&... arguments) {
  try {
    return (*part.guard)(arguments...).template cast<bool>();
  } catch (Error& error) {
    error.of_machine = true;
    throw;
  }
}

// Python hears only of the first run, and of any in which the generators move.
bool work_under_watch(const Part& part, const std::function<void()>& work) {
  const uint64_t runs = ++part.runs;
  if (!part.has_begun || WatchedRun::must_wait())
    return part.has_begun = is_let_stand(part, py::cpp_function(work), py::none(), runs);
  WatchedRun run(part.program);
  work();
  return run.end() || is_let_stand(part, py::cpp_function(work),
                                   py::cast(&run, py::return_value_policy::reference), runs);
}

std::optional<std::vector<Outcome>> ask_here(const Part& part,
                                             std::span<const Question> questions) {
  std::vector<Outcome> outcomes;
  const auto work = [&](Times times) {
    const bool is_repeat = !outcomes.empty();  // which must take the same questions
    if (is_repeat) questions = questions.first(std::exchange(outcomes, {}).size());
    const Clock::time_point due = Clock::now() + kLongestRunHere;
    uint64_t bytes = 0;
    for (const Question& question : questions) {
      Converter converter(part.calls->conversion());
      bytes +=
          footprint(outcomes.emplace_back(part.calls->answer(question, converter, times)).values);
      if (!is_repeat && (bytes >= kMostOutcomeBytes || Clock::now() >= due)) break;
    }
  };
  if (!work_here(part, work)) return std::nullopt;
  return outcomes;
}

std::optional<std::vector<Outcome>> ask_there(const Part& part, std::span<const Question> questions,
                                              const PlaceOf& place_of) {
  if (questions.empty()) return std::vector<Outcome>();
  try {
    std::optional<RemoteAnswer> answer =
        exchange(part, {Request::kCall, part.task->number, questions}, place_of);
    if (!answer) return std::nullopt;
    return std::move(answer->outcomes);
  } catch (const Crash& crash) {
    // The outcomes ahead of it were lost with the process.
    auto outcomes = ask_there(part, questions.first(crash.element), place_of);
    if (outcomes && outcomes->size() == crash.element) outcomes->push_back({{}, crash});
    return outcomes;
  }
}

}  // namespace

Parts Caller::parts() const {
  const std::lock_guard lock(mutex_);
  return parts_;
}

void Caller::set_parts(std::vector<Part> parts) {
  Parts others = std::make_shared<const std::vector<Part>>(std::move(parts));
  const std::lock_guard lock(mutex_);
  parts_.swap(others);
}

std::vector<Outcome> Caller::ask(std::span<const Question> questions,
                                 const PlaceOf& place_of) const {
  for (;;) {
    if (auto outcomes = ask_in_turn(*parts(), questions, place_of)) return std::move(*outcomes);
  }
}

std::optional<std::vector<Outcome>> ask_in_turn(std::span<const Part> parts,
                                                std::span<const Question> questions,
                                                const PlaceOf& place_of) {
  std::optional<std::vector<Outcome>> outcomes = parts.front().task
                                                     ? ask_there(parts.front(), questions, place_of)
                                                     : ask_here(parts.front(), questions);
  if (!outcomes || parts.size() == 1) return outcomes;
  std::vector<Question> rest;
  std::vector<Outcome*> sound;
  for (size_t i = 0; Outcome & outcome : *outcomes) {
    Random random = questions[i++].random;
    if (outcome.error) continue;
    parts.front().calls->advance(random);
    rest.push_back({random, std::move(outcome.values)});
    sound.push_back(&outcome);
  }
  for (size_t done = 0; done < rest.size();) {
    const auto place_in_rest = [&](size_t i) {
      return place_of(sound[done + i] - outcomes->data());
    };
    auto later = ask_in_turn(parts.subspan(1), std::span(rest).subspan(done), place_in_rest);
    if (!later) return std::nullopt;
    for (Outcome& outcome : *later) *sound[done++] = std::move(outcome);
  }
  return outcomes;
}

std::optional<RemoteAnswer> exchange(const Part& part, const RemoteRequest& request,
                                     const PlaceOf& place_of) {
  const auto write = [&](MessageWriter& message) {
    for (const uint64_t number :
         {static_cast<uint64_t>(request.kind), request.number, request.skipped})
      message.write_number(number);
    for (const Question& question : request.questions) write_question(message, question);
  };
  RemoteAnswer answer;
  bool is_unloadable = false;
  const auto read = [&](MessageReader& message, size_t process) {
    for (Next next = {}; (next = static_cast<Next>(message.read_number())) != Next::kEnd;) {
      is_unloadable = next == Next::kUnloadable;
      answer.outcomes.push_back(read_outcome(message));
    }
    answer.iteration = message.read_number();
    answer.process = process;
    for (size_t i = 0; !message.at_end(); ++i)
      part.meters[i]->callable_ns.add(message.read_number());
  };
  part.task->pool->exchange({request.process, write, read, place_of});
  const auto error_stands = [&] {
    return is_let_stand(part, carried_by(*answer.outcomes[0].error));
  };
  if (is_unloadable && part.guard && !with_python(error_stands)) return std::nullopt;
  return answer;
}

bool work_here(const Part& part, const std::function<void(Times)>& work) {
  std::vector<uint64_t> times(part.meters.size());
  const Clock::time_point asked = Clock::now();
  uint64_t waited = 0;
  const bool stands = with_python([&] {
    waited = nanoseconds_since(asked);
    if (part.guard) return work_under_watch(part, [&] { work(times); });
    work(times);
    return true;
  });
  // If the other threads' calls let go of the GIL, this one has it at once. A long call waits for
  // it again after each interval, which cannot be seen from here.
  const uint64_t total = std::accumulate(times.begin(), times.end(), uint64_t{0});
  for (size_t i = 0; i < times.size(); ++i) {
    part.meters[i]->callable_ns.add(times[i]);
    part.meters[i]->gil_wait_ns.add(waited * times[i] /
                                    std::clamp<uint64_t>(total, 1, kSwitchIntervalNs));
  }
  return stands;
}

}  // namespace feedline::bindings
