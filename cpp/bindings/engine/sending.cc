// Elements between the feeds of two machines. They travel as the core has them, in pieces of bytes.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "bindings/calling.h"
#include "bindings/engine/engine.h"
#include "feedline/process/message.h"
#include "feedline/stages/stages.h"

namespace feedline::bindings {
namespace {

using Piece = py::array_t<uint8_t, py::array::c_style>;
using Pieces = std::vector<std::string_view>;

// The pieces are views, which keep the value alive.
py::list to_pieces(Value value) {
  struct Message {
    Value value;
    Pieces pieces = {};
    MessageWriter writer = MessageWriter(pieces);
  };
  auto* message = new Message{std::move(value)};
  const py::capsule owner(message, [](void* done) { delete static_cast<Message*>(done); });
  message->writer.write_value(message->value);
  message->writer.finish();
  py::list pieces;
  for (const std::string_view piece : message->pieces) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(piece.data());
    pieces.append(Piece(static_cast<py::ssize_t>(piece.size()), bytes, owner));
  }
  return pieces;
}

Value from_pieces(const std::vector<Piece>& arrays) {
  Pieces pieces;
  for (const Piece& one : arrays)
    pieces.emplace_back(reinterpret_cast<const char*>(one.data()), one.size());
  const WithoutGil released;
  return MessageReader(pieces).read_value();
}

// The position ahead of the next element, and its pieces; or None at the end.
py::object next_to_send(PythonFeed& feed, py::handle timeout) {
  State before;
  std::optional<Value> element = next_value(feed, deadline_after(timeout), &before);
  if (!element) return py::none();
  return py::make_tuple(state_to_python(before), to_pieces(std::move(*element)));
}

// `receive` gives None at the end, and otherwise a position and the pieces of each part.
Stage& receiving(const StageSetup& setup, py::handle receive, py::handle start,
                 std::optional<PadValues> pad_values, PadSide pad_side) {
  auto next = [function = WeakFunction(receive)] {
    return with_python([&]() -> std::optional<Received> {
      const py::object given = function();
      if (given.is_none()) return std::nullopt;
      const auto [position, parts] =
          given.cast<std::pair<py::dict, std::vector<std::vector<Piece>>>>();
      Received received = {{}, state_from_python(position)};
      for (const std::vector<Piece>& part : parts) received.parts.push_back(from_pieces(part));
      return received;
    });
  };
  return received_stage(
      setup, {std::move(next), state_from_python(start), std::move(pad_values), pad_side});
}

}  // namespace

void bind_sending(py::module_& module) {
  module.def("next_to_send", next_to_send);
  module.def("received_stage", receiving, py::return_value_policy::reference);
}

}  // namespace feedline::bindings
