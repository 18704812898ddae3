#include "feedline/base/fork.h"

#include <pthread.h>

#include "feedline/base/error.h"

namespace feedline {
namespace {

// Written only in a new child, which has a single thread.
uint64_t generation = 0;

[[maybe_unused]] const int kRegistered = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

HomeProcess::HomeProcess() : generation_(generation) {}

bool HomeProcess::is_current() const { return generation_ == generation; }

void HomeProcess::require(std::string_view what) const {
  if (is_current()) return;
  fail(Code::kFailedPrecondition, "this ", what,
       " belongs to the process that forked this one; make a new one in the child");
}

}  // namespace feedline
