// A stage's position, as named numbers and the positions of its inputs. It maps onto JSON.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace feedline {

// A tree of named fields. Immutable, and cheap to copy.
class State {
 public:
  using List = std::vector<State>;
  struct Field;

  State() = default;
  explicit State(std::vector<Field> fields);
  State(std::initializer_list<Field> fields);

  const std::vector<Field>& fields() const;

  // How many fields the whole tree has, which is what it cost to make.
  size_t size() const { return size_; }

  // A missing field, or one of another type, is thrown as by `refuse_state`. So is a number above
  // `most`, whose default leaves room to count on without overflow.
  uint64_t number(std::string_view name, uint64_t most = uint64_t{1} << 62) const;
  bool has(std::string_view name) const;
  const State& child(std::string_view name) const;
  const List& list(std::string_view name) const;

 private:
  template <class T>
  const T& get(std::string_view name) const;

  std::shared_ptr<const std::vector<Field>> fields_;
  size_t size_ = 0;
};

struct State::Field {
  std::string name;
  std::variant<uint64_t, State, List> value;
};

// Throws kFailedPrecondition.
[[noreturn]] void refuse_state(std::string_view why);

// For a replay that runs out of input.
[[noreturn]] inline void refuse_shorter_input() {
  refuse_state("the input ends before the place where it was saved");
}

}  // namespace feedline
