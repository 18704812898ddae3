// The loop of a worker process, which answers a feed's requests.
#include <poll.h>
#include <pybind11/stl.h>

#include <deque>
#include <map>

#include "bindings/python/protocol.h"
#include "bindings/python/python.h"
#include "feedline/process/line.h"

namespace feedline::bindings {
namespace {

void write_next(MessageWriter& answer, Next next) {
  answer.write_number(static_cast<uint64_t>(next));
}

class Server {
 public:
  // `find_task(number)` gives the `Calls`.
  explicit Server(py::object find_task) : find_task_(std::move(find_task)) {}

  void answer(const Line& line, Envelope envelope) {
    MessageReader message = line.open(envelope);
    const auto request = static_cast<Request>(message.read_number());
    uint64_t number = message.read_number();
    const uint64_t skipped = message.read_number();
    std::vector<Question> questions;  // all are read first, since the answer takes their place
    while (!message.at_end()) questions.push_back(read_question(message));

    MessageWriter answer = line.compose();
    times_.clear();
    if (request == Request::kContinueIteration) {
      write_children(number, line, answer);
    } else if (std::shared_ptr<const Calls> calls = find(number, answer); !calls) {
      number = 0;
    } else if (request == Request::kCall) {
      write_results(*calls, questions, line, answer);
    } else {
      number = ++latest_iteration_;
      const size_t links = calls->size();
      iterations_.try_emplace(number, links, Iteration(calls, std::move(questions[0]), skipped));
      write_children(number, line, answer);
    }
    line.note_progress(0);
    write_next(answer, Next::kEnd);
    answer.write_number(number);
    for (const uint64_t time : times_) answer.write_number(time);
    line.send(answer);
  }

 private:
  std::shared_ptr<const Calls> find(uint64_t task, MessageWriter& answer) const {
    try {
      return call(find_task_, task).cast<std::shared_ptr<const Calls>>();
    } catch (const Error& error) {
      write_next(answer, Next::kUnloadable);
      write_outcome(answer, {{}, error});
      return nullptr;
    }
  }

  void write_results(const Calls& calls, std::span<Question> questions, const Line& line,
                     MessageWriter& answer) {
    times_.resize(calls.size());
    for (size_t i = 0; i < questions.size() && answer.bytes() < kMostOutcomeBytes; ++i) {
      line.note_progress(i + 1);
      Converter converter(calls.conversion(/*borrows=*/true));
      write_next(answer, Next::kOutcome);
      write_outcome(answer, calls.answer(std::move(questions[i]), converter, times_));
    }
  }

  void write_children(uint64_t number, const Line& line, MessageWriter& answer) {
    line.note_progress(1);
    auto& [links, iteration] = iterations_.at(number);
    times_.resize(links);
    const Outcome outcome = iteration.advance(SIZE_MAX, times_);
    write_next(answer, Next::kOutcome);
    write_outcome(answer, outcome);
    if (!outcome.has_more) iterations_.erase(number);
  }

  const py::object find_task_;
  std::map<uint64_t, std::pair<size_t, Iteration>> iterations_;  // each with its count of links
  uint64_t latest_iteration_ = 0;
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

void bind_server(py::module_& module) { module.def("serve_feeds", serve); }

}  // namespace feedline::bindings
