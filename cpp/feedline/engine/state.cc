#include "feedline/engine/state.h"

#include <algorithm>

#include "feedline/base/error.h"

namespace feedline {

State::State(std::vector<Field> fields)
    : fields_(std::make_shared<const std::vector<Field>>(std::move(fields))) {
  for (const Field& field : *fields_) {
    ++size_;
    if (const auto* child = std::get_if<State>(&field.value)) size_ += child->size_;
    if (const auto* list = std::get_if<List>(&field.value)) {
      for (const State& one : *list) size_ += one.size_;
    }
  }
}

State::State(std::initializer_list<Field> fields) : State(std::vector<Field>(fields)) {}

const std::vector<State::Field>& State::fields() const {
  static const std::vector<Field> none;
  return fields_ ? *fields_ : none;
}

template <class T>
const T& State::get(std::string_view name) const {
  for (const Field& field : fields()) {
    const T* value = std::get_if<T>(&field.value);
    if (value != nullptr && field.name == name) return *value;
  }
  refuse_state(concat("it lacks the field ", quote(name)));
}

uint64_t State::number(std::string_view name, uint64_t most) const {
  const uint64_t value = get<uint64_t>(name);
  if (value > most) refuse_state(concat("its ", quote(name), " is ", value, ", above ", most));
  return value;
}

bool State::has(std::string_view name) const {
  return std::ranges::find(fields(), name, &Field::name) != fields().end();
}

const State& State::child(std::string_view name) const { return get<State>(name); }

const State::List& State::list(std::string_view name) const { return get<List>(name); }

void refuse_state(std::string_view why) {
  fail(Code::kFailedPrecondition, "the saved state does not fit this stream: ", why);
}

}  // namespace feedline
