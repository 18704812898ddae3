// The loop of a worker process, which answers a feed's requests.
#include <poll.h>
#include <pybind11/stl.h>

#include <deque>
#include <map>

#include "bindings/calling.h"
#include "bindings/convert.h"
#include "bindings/engine/engine.h"
#include "bindings/engine/process_protocol.h"
#include "feedline/engine/meter.h"
#include "feedline/process/line.h"

namespace feedline::bindings {
namespace {

// An answer takes no further element or child once it is this large.
constexpr uint64_t kMostAnswerBytes = 1 << 20;
// An iterator is set aside after this long, so that the children of a slow one flow.
constexpr std::chrono::milliseconds kLongestIteration(10);

void write_kind(MessageWriter& answer, Answer kind) {
  answer.write_number(static_cast<uint64_t>(kind));
}

void write_error(MessageWriter& answer, const Error& error) {
  const py::bytes pickle =
      error.cause ? py::bytes(call(bridge("pickle_exception"), carried_by(error))) : py::bytes();
  write_kind(answer, Answer::kFailed);
  answer.write_number(static_cast<uint64_t>(error.code));
  answer.write_text(error.reason);
  answer.write_text(error.place.key.value_or(""));
  answer.write_number(error.is_fault_of_data() ? 1 : 0);
  answer.write_text(std::string_view(pickle));
}

class Server {
 public:
  // `find_task(number)` gives whether the task makes children, and its functions. Each of those
  // takes a value and the element's two seeds.
  explicit Server(py::object find_task) : find_task_(std::move(find_task)) {}

  void answer(const Line& line, Envelope envelope) {
    MessageReader request = line.open(envelope);
    const uint64_t task = request.read_number();
    const uint64_t count = request.read_number();
    std::vector<Question> questions;  // all are read first, since the answer takes their place
    while (!request.at_end())
      questions.push_back({request.read_number(), request.read_number(), request.read_value()});

    MessageWriter answer = line.compose();
    times_.assign(1, 0);
    if (task == kMoreChildren) write_children(count, answer);
    for (size_t i = 0; i < questions.size() && (i == 0 || answer.bytes() < kMostAnswerBytes); ++i) {
      line.note_progress(i + 1);
      try {
        with_python([&] { write_outcome(task, questions[i], answer); });
      } catch (const std::exception&) {
        write_error(answer, Error::current());
      }
    }
    line.note_progress(0);
    write_kind(answer, Answer::kTimes);
    for (const uint64_t time : times_) answer.write_number(time);
    line.send(answer);
  }

 private:
  struct Question {
    uint64_t seed;
    uint64_t draw;
    Value arguments;
  };
  struct Iterator {
    py::object children;
    Converter converter;         // knows which arrays of the parent are of variable length
    std::optional<Error> error;  // that came after children, which must be delivered first
  };

  void write_outcome(uint64_t task, Question& question, MessageWriter& answer) {
    const auto [makes_children, functions] =
        call(find_task_, task).cast<std::pair<bool, py::tuple>>();
    times_.resize(functions.size());
    for (Value& argument : *question.arguments.children()) {
      Converter converter(/*borrows=*/!makes_children);
      py::object object = converter.to_python(std::move(argument));
      for (size_t i = 0; i < functions.size(); ++i) {
        const Clock::time_point start = Clock::now();
        object = call(functions[i], object, question.seed, question.draw);
        times_[i] += nanoseconds_since(start);
      }
      if (makes_children) {
        iterators_.try_emplace(++latest_iterator_, Iterator{object, std::move(converter), {}});
        return write_children(latest_iterator_, answer);
      }
      write_value(converter.from_python(object), answer);
    }
    write_kind(answer, Answer::kDone);
  }

  static void write_value(const Value& value, MessageWriter& answer) {
    write_kind(answer, Answer::kValue);
    answer.write_value(value);
  }

  void write_children(uint64_t number, MessageWriter& answer) {
    Iterator& iterator = iterators_.at(number);
    const Clock::time_point start = Clock::now();
    if (iterator.error) {
      write_error(answer, *iterator.error);
      iterators_.erase(number);
    } else if (advance(iterator, start + kLongestIteration, answer)) {
      write_kind(answer, Answer::kMore);
      answer.write_number(number);
    } else {
      write_kind(answer, Answer::kDone);
      iterators_.erase(number);
    }
    times_.front() += nanoseconds_since(start);
  }

  // Returns whether there is more to tell.
  static bool advance(Iterator& iterator, Clock::time_point due, MessageWriter& answer) {
    try {
      return with_python([&] {
        while (const py::object child = next_of(iterator.children)) {
          iterator.converter.forget_dropped_strings();
          write_value(iterator.converter.from_python(child), answer);
          if (answer.bytes() >= kMostAnswerBytes || Clock::now() >= due) return true;
        }
        return false;
      });
    } catch (const std::exception&) {
      iterator.error = Error::current();
      return true;
    }
  }

  const py::object find_task_;
  std::map<uint64_t, Iterator> iterators_;
  uint64_t latest_iterator_ = 0;
  std::vector<uint64_t> times_;
};

void serve(const std::vector<std::pair<int, int>>& descriptors, py::object find_task) {
  std::deque<Line> lines;
  std::vector<pollfd> sockets;
  for (const auto& [socket, file] : descriptors) {
    lines.emplace_back(Handle(socket), Handle(file));
    sockets.push_back({socket, POLLIN, 0});
  }
  for (Server server(std::move(find_task));;) {
    if (const WithoutGil released; ::poll(sockets.data(), sockets.size(), -1) <= 0) continue;
    for (size_t i = 0; i < lines.size(); ++i) {
      if (sockets[i].revents == 0) continue;
      const std::optional<Envelope> envelope = lines[i].receive();
      if (!envelope) return;
      server.answer(lines[i], *envelope);
    }
  }
}

}  // namespace

void bind_process_server(py::module_& module) { module.def("serve_feeds", serve); }

}  // namespace feedline::bindings
