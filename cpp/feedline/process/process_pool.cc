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

std::string listed(const std::vector<Place>& places) {
  constexpr size_t kMostListed = 20;
  std::string text;
  for (size_t i = 0; i < std::min(places.size(), kMostListed); ++i) {
    const Place& place = places[i];
    // A URL may hold credentials, so only the last part of one is shown.
    std::string path = place.path.value_or("");
    if (path.find("://") != std::string::npos) {
      path.resize(std::min(path.size(), path.find('?')));
      path.erase(0, path.rfind('/') + 1);
    }
    text += concat(i > 0 ? "; " : "", path, path.empty() ? "" : ", ",
                   place.record ? concat("record ", *place.record) : "a batch");
  }
  return places.size() > kMostListed ? concat(text, "; and ", places.size() - kMostListed, " more")
                                     : text;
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
    const bool is_any_idle = std::ranges::count(processes_, size_t{0}, &Process::busy_lines) > 0;
    if (!is_any_idle && !request.process && processes_.size() < most_processes_) add_process();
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
    const bool suits =
        slot.request == nullptr && request.process.value_or(slot.process) == slot.process;
    return suits ? processes_[slot.process].busy_lines : SIZE_MAX;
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
  freed_.notify_all();
}

void ProcessPool::exchange(const Request& request) {
  // A task that waited for memory with a line would keep the others from freeing any.
  const TaskMemory::WithoutWaiting with_a_line;
  const auto give_back = [this](Slot* slot) { release(*slot); };
  const std::unique_ptr<Slot, decltype(give_back)> slot(&acquire(request), give_back);
  if (slot->owes_answer) await_answer(*slot);
  MessageWriter message = slot->line.compose();
  request.write(message);
  if (!slot->line.send(message)) throw_worker_died(slot->process);
  const Envelope envelope = await_answer(*slot);
  MessageReader answer = slot->line.open(envelope);
  request.read(answer, slot->process);
  slot->line.trim(envelope);
}

Envelope ProcessPool::await_answer(Slot& slot) {
  slot.owes_answer = true;
  // A child of the process may hold the socket open, so silence does not prove that it lives.
  for (pollfd socket = {slot.line.socket(), POLLIN, 0};
       ::poll(&socket, 1, kWaitSlice.count()) <= 0;) {
    Interrupt::check();
    if (death_of(slot.process)) throw_worker_died(slot.process);
  }
  const std::optional<Envelope> envelope = slot.line.receive();
  if (!envelope) throw_worker_died(slot.process);
  slot.owes_answer = false;
  return *envelope;
}

std::optional<Death> ProcessPool::death_of(size_t process) {
  const std::lock_guard lock(mutex_);
  return prototype_->death_of(process);
}

// All requests get the same error, since any of them may be the one that the user sees.
void ProcessPool::throw_worker_died(size_t index) {
  // A process closes its sockets a moment before its end is reported.
  const Clock::time_point due = Clock::now() + std::chrono::seconds(5);
  std::optional<Death> death;
  while (!(death = death_of(index)) && Clock::now() < due)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const std::lock_guard lock(mutex_);
  Process& process = processes_[index];
  if (!process.death) {
    const std::string fate = death ? described(*death) : "a worker process closed its connection";
    process.death = Error(Code::kFailedPrecondition, fate + records_held_by(index));
    process.death->of_machine = true;
  }
  throw Error(*process.death);
}

// A line's progress is the number, from 1, of the element that its process is working on.
std::string ProcessPool::records_held_by(size_t process) const {
  std::string current;
  std::vector<Place> held;
  for (const Slot& slot : slots_) {
    if (slot.process != process || slot.request == nullptr) continue;
    const std::vector<Place> places = slot.request->places();
    const uint64_t progress = slot.line.progress();
    if (progress > 0 && progress <= places.size())
      current = concat(" while it worked on ", listed({places[progress - 1]}));
    held.insert(held.end(), places.begin(), places.end());
  }
  return held.empty() ? "" : concat(current, ". It held ", listed(held));
}

}  // namespace feedline
