// A user's Python code in worker processes, as the feed sees it. Only an exception takes the GIL.
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <atomic>
#include <deque>

#include "bindings/calling.h"
#include "bindings/convert.h"
#include "bindings/engine/engine.h"
#include "bindings/engine/process_protocol.h"
#include "bindings/engine/remote_task.h"
#include "feedline/engine/evaluate.h"
#include "feedline/stages/stages.h"

namespace feedline::bindings {
namespace {

constexpr size_t kLongestRun = 256;
constexpr uint64_t kSaltOfGlobalSeeds = 0x5eed;
// The feed knows an iterator by its number, with that of its process in so many bits below.
constexpr int kProcessBits = 16;

struct Outcome {
  std::vector<Value> values;
  std::optional<uint64_t> iterator;
  std::optional<Error> error;
};

Error read_error(MessageReader& answer) {
  const auto code = static_cast<Code>(answer.read_number());
  const Bytes reason = answer.read_text();
  const Bytes key = answer.read_text();
  const bool is_of_data = answer.read_number() != 0;
  const Bytes pickle = answer.read_text();
  Error error(code, std::string(reason.view()));
  if (pickle.size() > 0) {
    error = with_python([&] {
      return carrying(code, call(bridge("unpickle_exception"), py::bytes(pickle.view())));
    });
  }
  error.nest_under(key.view());
  error.of_machine = !is_of_data;
  return error;
}

std::vector<Outcome> read_outcomes(MessageReader& answer, std::span<Meter* const> meters) {
  std::vector<Outcome> outcomes;
  Outcome outcome;
  for (Answer kind = {}; (kind = static_cast<Answer>(answer.read_number())) != Answer::kTimes;) {
    if (kind == Answer::kValue) {
      outcome.values.push_back(answer.read_value());
      continue;
    }
    if (kind == Answer::kMore) outcome.iterator = answer.read_number();
    if (kind == Answer::kFailed) outcome.error = read_error(answer);
    outcomes.push_back(std::exchange(outcome, {}));
  }
  for (size_t i = 0; i < meters.size() && !answer.at_end(); ++i)
    meters[i]->callable_ns.add(answer.read_number());
  return outcomes;
}

class ProcessStep final : public Step {
 public:
  // What becomes of an element.
  enum class Use : uint8_t {
    kMap,        // the value at each key is replaced
    kRandomMap,  // the same, with a draw from the element's generator
    kFilter,     // a tuple of the element and the result
    kFlatMap,    // what `RemoteChildren` takes
  };

  ProcessStep(RemoteTask task, Use use, std::vector<std::string> keys)
      : task_(std::move(task)), use_(use), keys_(std::move(keys)) {}

  Value apply(Value input, const StepCall& call) const override {
    Outcome outcome = std::move(ask({{{&call.item, arguments_in(input)}}}).front());
    take_in(outcome, input, call.item);
    return input;
  }

  bool takes_runs() const override { return true; }
  size_t run_length() const override { return run_length_.load(std::memory_order_relaxed); }

  size_t apply_to_run(std::span<Item* const> run) const override {
    std::vector<Question> questions;
    for (Item* item : run) {
      attempt(*item, [&] { questions.push_back({item, arguments_in(*item->get<Value>())}); });
    }
    if (questions.empty()) return run.size();
    std::vector<Outcome> outcomes = ask(questions);
    for (size_t i = 0; i < outcomes.size(); ++i) {
      Item& item = *questions[i].item;
      attempt(item, [&] { take_in(outcomes[i], *item.get<Value>(), item); });
    }
    // A process stops once its answer is large, and what it left has been sent in vain.
    const bool is_whole = outcomes.size() == questions.size();
    const size_t length = is_whole ? std::max(run_length(), 2 * run.size()) : outcomes.size();
    run_length_.store(std::min(length, kLongestRun), std::memory_order_relaxed);
    return is_whole ? run.size()
                    : std::ranges::find(run, questions[outcomes.size()].item) - run.begin();
  }

  std::span<const std::string> keys() const override {
    return std::ranges::count(keys_, "") > 0 ? std::span<const std::string>() : keys_;
  }

 private:
  struct Question {
    Item* item;
    Value arguments;
  };

  Value arguments_in(const Value& element) const {
    Tuple arguments;
    for (const std::string& key : keys_) arguments.items.push_back(element.at(key));
    return arguments;
  }

  std::vector<Outcome> ask(std::span<const Question> questions) const {
    std::vector<Outcome> outcomes;
    const auto write = [&](MessageWriter& request) {
      for (const uint64_t number : {task_.number, uint64_t{questions.size()}})
        request.write_number(number);
      for (const auto& [item, arguments] : questions) {
        request.write_number(item->random.child(kSaltOfGlobalSeeds).bits());
        request.write_number(Random(item->random).split().bits());
        request.write_value(arguments);
      }
    };
    const auto read = [&](MessageReader& answer, size_t process) {
      outcomes = read_outcomes(answer, meters);
      for (Outcome& outcome : outcomes) {
        if (outcome.iterator) *outcome.iterator = *outcome.iterator << kProcessBits | process;
      }
    };
    const auto places = [&] {
      std::vector<Place> all;
      for (const Question& question : questions) all.push_back(question.item->place());
      return all;
    };
    task_.pool->exchange({std::nullopt, write, read, places});
    return outcomes;
  }

  void take_in(Outcome& outcome, Value& element, Item& item) const {
    if (outcome.error) {
      if (outcome.values.size() < keys_.size())
        outcome.error->nest_under(keys_[outcome.values.size()]);
      throw Error(*outcome.error);
    }
    if (use_ == Use::kRandomMap) item.random.split();
    if (use_ == Use::kFilter) {
      element = Tuple{{std::move(element), std::move(outcome.values.front())}};
    } else if (use_ == Use::kFlatMap) {
      const Array iterator(DType::kUint64, {outcome.iterator ? 1 : 0});
      if (outcome.iterator) *iterator.data<uint64_t>() = *outcome.iterator;
      outcome.values.emplace_back(iterator);
      element = Tuple{std::move(outcome.values)};
    } else {
      for (size_t i = 0; i < keys_.size(); ++i) element.at(keys_[i]) = std::move(outcome.values[i]);
    }
  }

  const RemoteTask task_;
  const Use use_;
  const std::vector<std::string> keys_;
  mutable std::atomic<size_t> run_length_ = 1;
};

// The children of one element: the first few, which came with its run, and then those that the same
// process goes on to make.
class RemoteChildren final : public ChildSource {
 public:
  // `first` is a tuple of children, and then of an array with their iterator if there are more.
  RemoteChildren(RemoteTask task, Meter* meter, Value first)
      : task_(std::move(task)), meter_(meter) {
    std::vector<Value>& items = *first.children();
    if (const Array iterator = items.back().as_array(); iterator.size() > 0)
      iterator_ = *iterator.data<uint64_t>();
    std::move(items.begin(), items.end() - 1, std::back_inserter(ready_));
  }

  bool make(const std::function<bool(Value)>& take) override {
    for (bool wants_more = true; wants_more; ready_.pop_front()) {
      while (ready_.empty() && iterator_) fetch();
      if (ready_.empty()) return false;
      wants_more = take(std::move(ready_.front()));
    }
    return !ready_.empty() || iterator_;
  }

 private:
  void fetch() {
    const auto write = [this](MessageWriter& request) {
      for (const uint64_t number : {kMoreChildren, *iterator_ >> kProcessBits})
        request.write_number(number);
    };
    Outcome outcome;
    const auto read = [&](MessageReader& answer, size_t /*process*/) {
      outcome = std::move(read_outcomes(answer, {&meter_, 1}).front());
    };
    task_.pool->exchange(
        {*iterator_ % (1 << kProcessBits), write, read, [] { return std::vector<Place>(); }});
    if (outcome.error) throw Error(*outcome.error);
    if (!outcome.iterator) iterator_.reset();
    std::ranges::move(outcome.values, std::back_inserter(ready_));
  }

  const RemoteTask task_;
  Meter* const meter_;
  std::deque<Value> ready_;
  std::optional<uint64_t> iterator_;
};

}  // namespace

void bind_process_steps(py::module_& module) {
  using Use = ProcessStep::Use;
  py::native_enum<Use>(module, "TaskUse", "enum.Enum")
      .value("map", Use::kMap)
      .value("random_map", Use::kRandomMap)
      .value("filter", Use::kFilter)
      .value("flat_map", Use::kFlatMap)
      .finalize();
  module.def("process_step",
             [](const RemoteTask& task, Use use, std::vector<std::string> keys) -> StepPtr {
               return std::make_shared<ProcessStep>(task, use, std::move(keys));
             });
  module.def("process_expand", [](const RemoteTask& task, Meter* meter) {
    return Expand{[task, meter](Value first) {
      return std::make_unique<RemoteChildren>(task, meter, std::move(first));
    }};
  });
}

}  // namespace feedline::bindings
