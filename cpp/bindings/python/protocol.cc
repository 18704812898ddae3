#include "bindings/python/protocol.h"

#include <bit>

namespace feedline::bindings {
namespace {

void write_values(MessageWriter& message, std::span<const Value> values) {
  message.write_number(values.size());
  for (const Value& value : values) message.write_value(value);
}

std::vector<Value> read_values(MessageReader& message) {
  std::vector<Value> values(message.read_number());
  for (Value& value : values) value = message.read_value();
  return values;
}

void write_error(MessageWriter& message, const Error& error) {
  const auto pickle = [&] { return text_of(call(bridge("pickle_exception"), carried_by(error))); };
  message.write_number(static_cast<uint64_t>(error.code));
  message.write_text(error.reason);
  message.write_text(error.place.key.value_or(""));
  message.write_number(error.is_fault_of_data() ? 1 : 0);
  message.write_text(error.cause ? with_python(pickle) : "");
}

Error read_error(MessageReader& message) {
  const auto code = static_cast<Code>(message.read_number());
  const Bytes reason = message.read_text();
  const Bytes key = message.read_text();
  const bool is_of_data = message.read_number() != 0;
  const Bytes pickle = message.read_text();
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

}  // namespace

void write_question(MessageWriter& message, const Question& question) {
  message.write_number(std::bit_cast<uint64_t>(question.random));
  write_values(message, question.arguments);
}

Question read_question(MessageReader& message) {
  return {Random(message.read_number()), read_values(message)};
}

void write_outcome(MessageWriter& message, const Outcome& outcome) {
  write_values(message, outcome.values);
  message.write_number(outcome.has_more ? 1 : 0);
  message.write_number(outcome.error ? 1 : 0);
  if (outcome.error) write_error(message, *outcome.error);
}

Outcome read_outcome(MessageReader& message) {
  Outcome outcome = {read_values(message), {}, message.read_number() != 0};
  if (message.read_number() != 0) outcome.error = read_error(message);
  return outcome;
}

}  // namespace feedline::bindings
