#include "feedline/process/process_pool.h"

#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <map>
#include <thread>

#include "feedline/base/wait.h"
#include "feedline/memory/task_memory.h"

namespace feedline {
namespace {

// How it ended, if it has. The child is left for the destructor to reap, so its id stays ours.
std::optional<std::string> fate_of(pid_t child) {
  siginfo_t info = {};
  if (::waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return "ended";
  if (info.si_pid == 0) return std::nullopt;
  if (info.si_code == CLD_EXITED) return concat("exited with status ", info.si_status);
  static const std::map<int, const char*> names = {
      {SIGKILL, " (SIGKILL, which is often for lack of memory)"},
      {SIGSEGV, " (SIGSEGV)"},
      {SIGABRT, " (SIGABRT)"},
      {SIGBUS, " (SIGBUS)"},
      {SIGTERM, " (SIGTERM)"},
      {SIGFPE, " (SIGFPE)"},
      {SIGILL, " (SIGILL)"}};
  const auto name = names.find(info.si_status);
  return concat("was killed by signal ", info.si_status, name != names.end() ? name->second : "");
}

// A process closes its sockets a moment before it has ended.
std::string await_fate(pid_t child) {
  const Clock::time_point due = Clock::now() + std::chrono::seconds(5);
  while (Clock::now() < due) {
    if (std::optional<std::string> fate = fate_of(child)) return *fate;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return "closed its connection";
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

ProcessPool::~ProcessPool() {
  if (!home_.is_current()) return;
  // If something else has reaped a child, its id may be another process's by now.
  std::erase_if(processes_, [](const Process& process) { return fate_of(process.id) == "ended"; });
  for (const Process& process : processes_) ::kill(-process.id, SIGKILL);
  for (const Process& process : processes_) {
    while (::waitpid(process.id, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
}

void ProcessPool::adopt(pid_t child, const std::vector<std::pair<int, int>>& lines) {
  const std::lock_guard lock(mutex_);
  for (const auto& [socket, file] : lines) slots_.emplace_back(socket, file, processes_.size());
  processes_.push_back({child});
}

bool ProcessPool::is_sound() const {
  if (!home_.is_current()) return false;
  const std::lock_guard lock(mutex_);
  return std::ranges::none_of(processes_,
                              [](const Process& one) { return one.death || fate_of(one.id); });
}

ProcessPool::Slot& ProcessPool::acquire(const Request& request) {
  while (true) {
    Interrupt::check();
    std::unique_lock lock(mutex_);
    const auto load = [&](const Slot& slot) {
      const bool suits =
          slot.request == nullptr && request.process.value_or(slot.process) == slot.process;
      return suits ? processes_[slot.process].busy_lines : SIZE_MAX;
    };
    Slot& best = *std::ranges::min_element(slots_, {}, load);
    if (load(best) != SIZE_MAX) {
      ++processes_[best.process].busy_lines;
      best.request = &request;
      return best;
    }
    freed_.wait_for(lock, kWaitSlice);
  }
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
    if (fate_of(processes_[slot.process].id)) throw_worker_died(slot.process);
  }
  const std::optional<Envelope> envelope = slot.line.receive();
  if (!envelope) throw_worker_died(slot.process);
  slot.owes_answer = false;
  return *envelope;
}

// All requests get the same error, since any of them may be the one that the user sees.
void ProcessPool::throw_worker_died(size_t index) {
  Process& process = processes_[index];
  const std::string fate = await_fate(process.id);
  const std::lock_guard lock(mutex_);
  if (!process.death) {
    process.death = Error(Code::kFailedPrecondition,
                          concat("worker process ", process.id, " ", fate, records_held_by(index)));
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
