// What a feed and its worker processes say to each other.
//
// A request has its kind, a task's or an iteration's number, and how many children to pass over.
// Questions follow. The answer has the outcomes of the first few, each after a `Next`; and at its
// end the number of an iteration, and the times.
#pragma once

#include "bindings/python/calls.h"
#include "feedline/process/message.h"
#include "feedline/process/process_pool.h"

namespace feedline::bindings {

// A task of the processes in `pool`, which it keeps alive.
struct RemoteTask {
  std::shared_ptr<ProcessPool> pool;
  uint64_t number;
};

enum class Request : uint8_t { kCall, kBeginIteration, kContinueIteration };
enum class Next : uint8_t {
  kEnd,
  kOutcome,
  kUnloadable,  // the outcome is the error of loading the task
};

void write_question(MessageWriter& message, const Question& question);
Question read_question(MessageReader& message);

// Only an error that carries an exception takes the GIL.
void write_outcome(MessageWriter& message, const Outcome& outcome);
Outcome read_outcome(MessageReader& message);

}  // namespace feedline::bindings
