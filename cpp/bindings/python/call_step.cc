// The step that calls a user's functions.
#include <pybind11/stl.h>

#include <algorithm>
#include <atomic>

#include "bindings/python/caller.h"
#include "bindings/python/python.h"
#include "feedline/engine/evaluate.h"

namespace feedline::bindings {
namespace {

constexpr size_t kLongestRun = 256;

class CallStep final : public Step {
 public:
  // It replaces the value at each key. If it `judges`, it gives the element and the result instead.
  CallStep(std::shared_ptr<const Caller> caller, std::vector<std::string> keys, bool judges)
      : caller_(std::move(caller)), keys_(std::move(keys)), judges_(judges) {}

  Value apply(Value input, const StepCall& call) const override {
    const Question question = question_for(input, call.item);
    const auto place_of = [&](size_t) { return call.item.place(); };
    take_in(caller_->ask({&question, 1}, place_of).front(), input, call.item, *caller_->parts());
    return input;
  }

  bool takes_runs() const override { return true; }
  size_t run_length() const override { return run_length_.load(std::memory_order_relaxed); }

  size_t apply_to_run(std::span<Item* const> run) const override {
    std::vector<Question> questions;
    std::vector<Item*> asked;
    for (Item* item : run) {
      if (attempt(*item, [&] { questions.push_back(question_for(*item->get<Value>(), *item)); }))
        asked.push_back(item);
    }
    if (asked.empty()) return run.size();
    std::vector<Outcome> outcomes =
        caller_->ask(questions, [&](size_t i) { return asked[i]->place(); });
    const Parts parts = caller_->parts();
    for (size_t i = 0; i < outcomes.size(); ++i) {
      attempt(*asked[i], [&] { take_in(outcomes[i], *asked[i]->get<Value>(), *asked[i], *parts); });
    }
    // A run stops once it is large or slow, and what it left has been made ready in vain.
    const bool is_whole = outcomes.size() == asked.size();
    const size_t length = is_whole ? std::max(run_length(), 2 * run.size()) : outcomes.size();
    run_length_.store(std::min(length, kLongestRun), std::memory_order_relaxed);
    return is_whole ? run.size() : std::ranges::find(run, asked[outcomes.size()]) - run.begin();
  }

  std::span<const std::string> keys() const override {
    return keys_.front().empty() ? std::span<const std::string>() : keys_;
  }

 private:
  Question question_for(Value& element, const Item& item) const {
    Question question = {item.random, {}};
    for (const std::string& key : keys_) question.arguments.push_back(element.at(key));
    return question;
  }

  void take_in(Outcome& outcome, Value& element, Item& item, std::span<const Part> parts) const {
    if (outcome.error) throw Error(*outcome.error);
    for (const Part& part : parts) part.calls->advance(item.random);
    if (judges_) {
      element = Tuple{{std::move(element), std::move(outcome.values.front())}};
    } else {
      for (size_t i = 0; i < keys_.size(); ++i) element.at(keys_[i]) = std::move(outcome.values[i]);
    }
  }

  const std::shared_ptr<const Caller> caller_;
  const std::vector<std::string> keys_;
  const bool judges_;
  mutable std::atomic<size_t> run_length_ = 1;
};

}  // namespace

void bind_call_step(py::module_& module) {
  module.def(
      "call_step",
      [](std::shared_ptr<Caller> caller, std::vector<std::string> keys, bool judges) -> StepPtr {
        return std::make_shared<CallStep>(std::move(caller), std::move(keys), judges);
      });
}

}  // namespace feedline::bindings
