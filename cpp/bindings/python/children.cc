// The elements that a user's iterator gives, for `flat_map` and `from_generator`.
#include <deque>

#include "bindings/python/caller.h"
#include "bindings/python/python.h"
#include "feedline/stages/stages.h"

namespace feedline::bindings {
namespace {

// If its calls move to another place, it begins again there, and passes over what it has had.
class PythonChildren final : public ChildSource {
 public:
  // In this process it makes at most `most_ahead` children at a time.
  PythonChildren(std::shared_ptr<const Caller> caller, Question question, Place place,
                 size_t most_ahead)
      : caller_(std::move(caller)),
        question_(std::move(question)),
        place_(std::move(place)),
        most_ahead_(most_ahead) {}

  bool make(const std::function<bool(Value)>& take) override {
    while (std::optional<Value> child = next_in_any_process()) {
      if (!take(std::move(*child))) return !ready_.empty() || error_ || has_more_;
    }
    return false;
  }

  // After a `BadElement`, it can go on.
  std::optional<Value> next() {
    while (ready_.empty() && !error_ && has_more_) fetch();
    if (ready_.empty() && error_) {
      const Error error = *std::exchange(error_, {});
      if (has_more_) throw BadElement(error);
      throw Error(error);
    }
    if (ready_.empty()) return std::nullopt;
    Value child = std::move(ready_.front());
    ready_.pop_front();
    return child;
  }

 private:
  // Not for a `from_generator`, whose replay could put the other record's error off for hours.
  std::optional<Value> next_in_any_process() {
    while (true) {
      try {
        return next();
      } catch (const Orphaned&) {
        there_.reset();
      }
    }
  }

  void fetch() {
    std::optional<Outcome> outcome;
    while (!outcome) {
      if (Parts parts = caller_->parts(); parts != parts_) {
        parts_ = std::move(parts);
        prepared_.reset();
        here_.reset();
        there_.reset();
      }
      outcome = fetch_from(parts_->back());
    }
    made_ += outcome->values.size() + (outcome->error ? 1 : 0);
    std::ranges::move(outcome->values, std::back_inserter(ready_));
    error_ = std::move(outcome->error);
    has_more_ = outcome->has_more;
  }

  std::optional<Outcome> fetch_from(const Part& last) {
    if (here_ || there_ || parts_->size() == 1)
      return advance(last, prepared_ ? *prepared_ : question_);
    const std::span earlier = std::span(*parts_).first(parts_->size() - 1);
    std::optional<std::vector<Outcome>> outcomes =
        ask_in_turn(earlier, {&question_, 1}, place_of());
    if (!outcomes) return std::nullopt;
    if (outcomes->front().error) return Outcome{{}, outcomes->front().error};
    prepared_ = {question_.random, std::move(outcomes->front().values)};
    for (const Part& part : earlier) part.calls->advance(prepared_->random);
    return advance(last, *prepared_);
  }

  std::optional<Outcome> advance(const Part& last, const Question& question) {
    return last.task ? advance_there(last, question) : advance_here(last, question);
  }

  std::optional<Outcome> advance_here(const Part& last, const Question& question) {
    std::optional<Outcome> outcome;
    const auto work = [&](Times times) {
      if (!here_ || outcome) here_ = dropped_with_gil(new Iteration(last.calls, question, made_));
      const bool is_cut = outcome && outcome->has_more && !outcome->error;
      outcome = here_->advance(is_cut ? outcome->values.size() : most_ahead_, times);
      if (!outcome->has_more) here_.reset();
    };
    return work_here(last, work) ? outcome : std::nullopt;
  }

  std::optional<Outcome> advance_there(const Part& last, const Question& question) {
    const RemoteRequest request =
        there_ ? *there_
               : RemoteRequest{Request::kBeginIteration, last.task->number, {&question, 1}, made_};
    std::optional<RemoteAnswer> answer = exchange(last, request, place_of());
    if (!answer) return std::nullopt;
    there_ = {.kind = Request::kContinueIteration,
              .number = answer->iteration,
              .process = answer->process};
    return std::move(answer->outcomes.front());
  }

  PlaceOf place_of() const {
    return [this](size_t) { return place_; };
  }

  const std::shared_ptr<const Caller> caller_;
  const Question question_;
  const Place place_;
  const size_t most_ahead_;
  Parts parts_;                       // that the iteration was begun with
  std::optional<Question> prepared_;  // for the last of those, if there are others
  std::shared_ptr<Iteration> here_;
  std::optional<RemoteRequest> there_;
  uint64_t made_ = 0;
  std::deque<Value> ready_;
  std::optional<Error> error_;  // comes after those
  bool has_more_ = true;
};

Stage& python_flat_map_stage(const StageSetup& setup, Stage& input,
                             std::shared_ptr<Caller> caller) {
  const auto children_of = [caller = std::move(caller)](Value parent, Random random, Place place) {
    return std::make_unique<PythonChildren>(caller, Question{random, {std::move(parent)}},
                                            std::move(place), SIZE_MAX);
  };
  return flat_map_stage(setup, input, {children_of});
}

// The next element may be long in coming, so none waits for it.
Stage& python_generator_stage(const StageSetup& setup, std::shared_ptr<Caller> caller) {
  const auto elements = std::make_shared<PythonChildren>(
      std::move(caller), Question{Random(setup.seed), {Value()}}, Place(), 1);
  return generator_stage(setup, [elements] { return elements->next(); });
}

}  // namespace

void bind_children(py::module_& module) {
  module.def("flat_map_stage", python_flat_map_stage, py::return_value_policy::reference);
  module.def("generator_stage", python_generator_stage, py::return_value_policy::reference);
}

}  // namespace feedline::bindings
