#include "feedline/process/process_pool.h"

#include <poll.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <thread>

#include "feedline/base/wait.h"
#include "feedline/memory/task_memory.h"

namespace feedline {
namespace {

std::string described(const Death& death) {
  if (!death.status) return concat("worker process ", death.process, " ended");
  if (*death.status >= 0)
    return concat("worker process ", death.process, " exited with status ", *death.status);
  static const std::map<int, const char*> names = {
      {SIGKILL, " (SIGKILL, which is often for lack of memory)"},
      {SIGSEGV, " (SIGSEGV)"},
      {SIGABRT, " (SIGABRT)"},
      {SIGBUS, " (SIGBUS)"},
      {SIGTERM, " (SIGTERM)"},
      {SIGFPE, " (SIGFPE)"},
      {SIGILL, " (SIGILL)"}};
  const auto name = names.find(-*death.status);
  return concat("worker process ", death.process, " was killed by signal ", -*death.status,
                name != names.end() ? name->second : "");
}

std::string described(const Place& place) {
  if (!place.record) return "another element";
  // A URL may hold credentials, so only the last part of one is shown.
  std::string path = place.path.value_or("");
  if (path.find("://") != std::string::npos) {
    path.resize(std::min(path.size(), path.find('?')));
    path.erase(0, path.rfind('/') + 1);
  }
  return concat(path, path.empty() ? "" : ", ", "record ", *place.record);
}

Error of_machine(std::string reason) {
  Error error(Code::kFailedPrecondition, std::move(reason));
  error.of_machine = true;
  return error;
}

}  // namespace

void ProcessPool::start(std::shared_ptr<ForkServer> server, int program) {
  const std::lock_guard lock(mutex_);
  prototype_.emplace(std::move(server), Handle(program));
}

std::optional<int> ProcessPool::program() const {
  const std::lock_guard lock(mutex_);
  return prototype_ ? std::optional(prototype_->program()) : std::nullopt;
}

ProcessPool::Slot& ProcessPool::acquire(const Request& request) {
  while (true) {
    Interrupt::check();
    std::unique_lock lock(mutex_);
    const bool is_any_idle = std::ranges::any_of(
        processes_, [](const Process& one) { return one.busy_lines == 0 && !one.is_replaced; });
    if (!is_any_idle && !request.process && processes_.size() - replaced_ < most_processes_)
      add_process();
    if (Slot* slot = free_slot_for(request)) {
      ++processes_[slot->process].busy_lines;
      slot->request = &request;
      return *slot;
    }
    freed_.wait_for(lock, kWaitSlice);
  }
}

// One of the least busy process, or null.
ProcessPool::Slot* ProcessPool::free_slot_for(const Request& request) {
  const auto load = [&](const Slot& slot) {
    const Process& process = processes_[slot.process];
    const bool suits = request.process ? request.process == slot.process : !process.is_replaced;
    return suits && slot.request == nullptr ? process.busy_lines : SIZE_MAX;
  };
  Slot& best = *std::ranges::min_element(slots_, {}, load);
  return load(best) != SIZE_MAX ? &best : nullptr;
}

// Its lines take requests at once, which wait there until it runs.
void ProcessPool::add_process() {
  if (!prototype_) fail(Code::kFailedPrecondition, "the worker processes have been taught no task");
  std::vector<Line> lines;
  std::vector<Handle> far_sockets;
  std::vector<int> handed;
  for (size_t i = 0; i < kLinesForAProcess; ++i) {
    auto [near, far] = make_socket_pair();
    Handle file = make_memory_file();
    handed.insert(handed.end(), {far.get(), file.get()});
    far_sockets.push_back(std::move(far));
    lines.emplace_back(std::move(near), std::move(file));
  }
  prototype_->fork_worker(handed);
  for (Line& line : lines) slots_.emplace_back(std::move(line), processes_.size());
  processes_.emplace_back();
}

void ProcessPool::release(Slot& slot) {
  const std::lock_guard lock(mutex_);
  --processes_[slot.process].busy_lines;
  slot.request = nullptr;
  slot.is_sent = false;
  slot.crash.reset();
  freed_.notify_all();
}

void ProcessPool::exchange(const Request& request) {
  // A task that waited for memory with a line would keep the others from freeing any.
  const TaskMemory::WithoutWaiting with_a_line;
  const auto give_back = [this](Slot* slot) { release(*slot); };
  while (true) {
    const std::unique_ptr<Slot, decltype(give_back)> slot(&acquire(request), give_back);
    if (exchange_on(*slot)) return;
    throw_unless_retryable(*slot);
  }
}

bool ProcessPool::exchange_on(Slot& slot) {
  if (slot.owes_answer && !await_answer(slot)) return false;
  MessageWriter message = slot.line.compose();
  slot.request->write(message);
  slot.is_sent = true;
  const std::optional<Envelope> envelope =
      slot.line.send(message) ? await_answer(slot) : std::nullopt;
  if (!envelope) return false;
  MessageReader answer = slot.line.open(*envelope);
  slot.request->read(answer, slot.process);
  slot.line.trim(*envelope);
  return true;
}

std::optional<Envelope> ProcessPool::await_answer(Slot& slot) {
  slot.owes_answer = true;
  // A child of the process may hold the socket open, so silence does not prove that it lives.
  for (pollfd socket = {slot.line.socket(), POLLIN, 0};
       ::poll(&socket, 1, kWaitSlice.count()) <= 0;) {
    Interrupt::check();
    if (death_of(slot.process)) return std::nullopt;
  }
  const std::optional<Envelope> envelope = slot.line.receive();
  slot.owes_answer = !envelope;
  return envelope;
}

std::optional<Death> ProcessPool::death_of(size_t process) {
  const std::lock_guard lock(mutex_);
  return prototype_->death_of(process);
}

void ProcessPool::throw_unless_retryable(const Slot& slot) {
  // A process closes its sockets a moment before its end is reported.
  const Clock::time_point due = Clock::now() + std::chrono::seconds(5);
  std::optional<Death> death;
  while (!(death = death_of(slot.process)) && Clock::now() < due) {
    Interrupt::check();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const std::lock_guard lock(mutex_);
  const Process& process = processes_[slot.process];
  if (!process.death)
    note_death(slot.process, death ? described(*death) : "a worker process closed its connection");
  if (slot.crash) throw Crash(*slot.crash);
  if (!process.is_replaced) throw Error(*process.death);
  if (slot.request->process) throw Orphaned(*process.death);
}

// A line's progress is the number, from 1, of the element that its process is working on. Only a
// process with such an element is replaced, since the error then has a place in the stream.
void ProcessPool::note_death(size_t index, const std::string& fate) {
  Process& process = processes_[index];
  process.death = of_machine(fate + " outside a call");
  for (Slot& slot : slots_) {
    const uint64_t progress = slot.process == index && slot.is_sent ? slot.line.progress() : 0;
    if (progress == 0) continue;
    slot.crash.emplace(of_machine(fate), progress - 1);
    process.death = of_machine(
        concat(fate, " while it worked on ", described(slot.request->place_of(progress - 1))));
    process.is_replaced = replaced_ < kMostReplaced;
  }
  replaced_ += process.is_replaced ? 1 : 0;
}

}  // namespace feedline
