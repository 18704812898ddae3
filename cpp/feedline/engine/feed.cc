#include "feedline/engine/feed.h"

#include "feedline/memory/block_cache.h"

namespace feedline {

Feed::Feed(std::shared_ptr<Runtime> runtime, Stage& last, const std::optional<State>& state,
           std::optional<Turns> turns)
    : statistics_(runtime->statistics()),
      knows_delivered_(!state || state->has("delivered")),
      runtime_(std::move(runtime)) {
  auto& evaluator = runtime_->make<Evaluator>(*runtime_, last,
                                              EvaluatorOptions{.is_output = true, .turns = turns});
  output_ = &evaluator.jobs();
  if (state) {
    Position position = Position::load(*state);
    if (knows_delivered_) position.ordinal = state->number("delivered");
    evaluator.restore(position);
  }
  try {
    runtime_->start();
    evaluator.start();
  } catch (...) {
    runtime_->stop();
    throw;
  }
}

std::shared_ptr<JobQueue> Feed::running() const {
  home_.require("feed");
  const std::lock_guard lock(mutex_);
  return runtime_ ? std::shared_ptr<JobQueue>(runtime_, output_) : nullptr;
}

std::optional<Value> Feed::try_get(State* before) {
  const std::shared_ptr<JobQueue> output = running();
  const std::optional<Delivery> delivery = output ? output->try_take(1) : std::nullopt;
  if (!delivery) return std::nullopt;
  if (before != nullptr) *before = to_state(delivery->before);
  Item item = std::move(delivery->job->input.items[delivery->begin]);
  delivery->job->release(item.held_bytes());
  return item.take_value();
}

bool Feed::wait_until_ready(Deadline deadline) {
  std::optional<Error> outcome;
  if (const std::shared_ptr<JobQueue> output = running()) {
    try {
      const Timed timed(statistics_->consumer_waiting_ns);
      if (output->wait_until_ready(deadline)) return true;
    } catch (const Error& error) {
      if (error.code == Code::kDeadlineExceeded || error.code == Code::kInterrupted) throw;
      outcome = error;
    }
  }
  finish(std::move(outcome));
  const std::lock_guard lock(mutex_);
  if (outcome_) throw Error(*outcome_);
  return false;
}

std::optional<Value> Feed::get() {
  do {
    if (std::optional<Value> value = try_get()) return value;
  } while (wait_until_ready());
  return std::nullopt;
}

void Feed::count_outside(uint64_t bytes) {
  home_.require("feed");
  const std::lock_guard lock(mutex_);
  if (!runtime_) return;
  if (!outside_) outside_.emplace(runtime_->budget());
  outside_->resize(bytes);
}

State Feed::to_state(const Position& position) const {
  std::vector<State::Field> fields = position.save().fields();
  if (knows_delivered_) fields.push_back({"delivered", position.ordinal});
  return State(std::move(fields));
}

State Feed::state() const {
  if (const std::shared_ptr<JobQueue> output = running()) return to_state(output->position());
  const std::lock_guard lock(mutex_);
  return final_state_;
}

void Feed::close() {
  if (home_.is_current()) finish(Error(Code::kCancelled, "the feed is closed"));
}

void Feed::finish(std::optional<Error> outcome) {
  std::shared_ptr<Runtime> runtime;
  {
    const std::lock_guard lock(mutex_);
    if (!runtime_) return;
    outside_.reset();
    runtime.swap(runtime_);
    outcome_.swap(outcome);
    // Sealing and saving are one step, or another consumer could take an element in between.
    final_state_ = to_state(output_->seal());
  }
  runtime->stop();
  runtime.reset();
  trim_block_cache();
}

}  // namespace feedline
