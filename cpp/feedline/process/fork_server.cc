#include "feedline/process/fork_server.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "feedline/base/wait.h"

namespace feedline {
namespace {

// What comes back on a prototype's socket. The server hangs up once it has reaped all of them.
struct Report {
  static constexpr int32_t kPrototypeBegan = -1;
  static constexpr int32_t kPrototypeEnded = -2;

  int32_t subject;  // one of those, or the number of a worker that has ended
  int32_t process;
  int32_t status;
};

}  // namespace

ForkServer::~ForkServer() {
  if (!home_.is_current()) return;
  // If something else has reaped the child, its id may be another process's by now.
  if (const std::optional<Death> known = death(); known && !known->status) return;
  ::kill(-child_, SIGKILL);
  while (::waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

// The child is left for the destructor to reap, so its id stays ours.
std::optional<Death> ForkServer::death() const {
  siginfo_t info = {};
  if (::waitid(P_PID, child_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return Death{child_, {}};
  if (info.si_pid == 0) return std::nullopt;
  return Death{child_, info.si_code == CLD_EXITED ? info.si_status : -info.si_status};
}

Handle ForkServer::fork_prototype(int program) const {
  auto [near, far] = make_socket_pair();
  hand_over(socket_.get(), std::array{far.get(), program});
  return std::move(near);
}

Prototype::Prototype(std::shared_ptr<ForkServer> server, Handle program)
    : server_(std::move(server)),
      program_(std::move(program)),
      socket_(server_->fork_prototype(program_.get())) {}

Prototype::~Prototype() {
  if (!home_.is_current()) return;
  ::shutdown(socket_.get(), SHUT_WR);
  read_reports();
  // A server that is still importing will fork nothing for this feed. If it is too busy with
  // another feed's imports, the prototype ends itself when the socket closes.
  const Clock::time_point due = Clock::now() + std::chrono::seconds(5);
  while (has_begun_ && !has_hung_up_ && Clock::now() < due) {
    pollfd socket = {socket_.get(), POLLIN, 0};
    ::poll(&socket, 1, kWaitSlice.count());
    read_reports();
  }
}

std::optional<Death> Prototype::death_of(size_t worker) {
  read_reports();
  for (const int32_t subject : {static_cast<int32_t>(worker), Report::kPrototypeEnded}) {
    if (const auto found = deaths_.find(subject); found != deaths_.end()) return found->second;
  }
  return server_->death();
}

void Prototype::read_reports() {
  Report report = {};
  ssize_t got = 0;
  while ((got = ::recv(socket_.get(), &report, sizeof report, MSG_DONTWAIT)) == sizeof report) {
    if (report.subject == Report::kPrototypeBegan) {
      has_begun_ = true;
    } else {
      deaths_.try_emplace(report.subject, Death{report.process, report.status});
    }
  }
  has_hung_up_ = got >= 0 || (errno != EAGAIN && errno != EINTR);
}

}  // namespace feedline
