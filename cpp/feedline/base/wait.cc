#include "feedline/base/wait.h"

#include <utility>

namespace feedline {
namespace {

thread_local const Interrupt* innermost = nullptr;

}  // namespace

Interrupt::Interrupt(std::function<void()> check, bool poll)
    : check_(std::move(check)), poll_(poll), outer_(std::exchange(innermost, this)) {}

Interrupt::~Interrupt() { innermost = outer_; }

void Interrupt::check() {
  if (innermost != nullptr) innermost->check_();
}

bool Interrupt::needs_polling() { return innermost != nullptr && innermost->poll_; }

}  // namespace feedline
