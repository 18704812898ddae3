#include "feedline/io/local_file.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>

#include "feedline/base/platform.h"
#include "feedline/io/descriptor.h"

namespace feedline {
namespace {

constexpr int kReadFlags = O_RDONLY | O_NONBLOCK;

// The descriptors that the files of this process keep between reads.
class DescriptorBudget {
 public:
  static bool try_take() {
    if (kept++ < most) return true;
    give_back();
    return false;
  }
  static void give_back() { --kept; }

  // Leaves three quarters of the process's limit to the rest of the program.
  static void follow_the_limit() {
    rlimit limit = {};
    getrlimit(RLIMIT_NOFILE, &limit);
    most = limit.rlim_cur / 4;
  }

 private:
  static inline std::atomic<uint64_t> kept = 0;
  static inline std::atomic<uint64_t> most = 0;
};

struct stat status_of(const Descriptor& descriptor) {
  struct stat status = {};
  descriptor.call("open", [&] { return fstat(descriptor.get(), &status); });
  return status;
}

// Uses pread rather than mmap, under which a file that shrinks kills the process.
//
// When the budget of descriptors is spent, it opens the file anew for each read. Files are read in
// turn or at random, so taking another file's descriptor away would gain nothing.
class RegularFile final : public File {
 public:
  RegularFile(std::unique_ptr<Descriptor> descriptor, const struct stat& status, std::string path,
              const std::filesystem::path& place)
      : path_(std::move(path)), status_(status) {
    DescriptorBudget::follow_the_limit();
    if (!try_keep(descriptor)) absolute_path_ = std::filesystem::absolute(place);
  }

  ~RegularFile() override {
    if (const std::unique_ptr<Descriptor> kept{kept_.load()}) DescriptorBudget::give_back();
  }

  size_t read(uint64_t offset, char* to, size_t size) override {
    std::unique_ptr<Descriptor> brief;
    const Descriptor* descriptor = kept_;
    if (descriptor == nullptr) {
      brief = reopen();
      descriptor = brief.get();
      try_keep(brief);
    }
    return descriptor->call("read", [&] { return pread(descriptor->get(), to, size, offset); });
  }

  std::optional<uint64_t> size() const override { return status_.st_size; }

  // Without the inode's number, which a bucket's mount draws anew and a copy does not keep.
  std::string version() const override { return version_of(status_); }

 private:
  static std::string version_of(const struct stat& status) {
    const timespec time = modification_time(status);
    return concat(time.tv_sec, ".", time.tv_nsec);
  }

  std::unique_ptr<Descriptor> reopen() const {
    auto descriptor = std::make_unique<Descriptor>(absolute_path_, kReadFlags, path_);
    if (version_of(status_of(*descriptor)) != version()) {
      throw Error(Code::kFailedPrecondition, "the file changed while it was being read",
                  {.path = path_});
    }
    return descriptor;
  }

  // Takes `descriptor` over if the budget allows, and no other thread has been faster.
  bool try_keep(std::unique_ptr<Descriptor>& descriptor) {
    if (!DescriptorBudget::try_take()) return false;
    if (Descriptor* none = nullptr; kept_.compare_exchange_strong(none, descriptor.get())) {
      return descriptor.release() != nullptr;
    }
    DescriptorBudget::give_back();
    return false;
  }

  const std::string path_;
  const struct stat status_;
  std::filesystem::path absolute_path_;      // for `reopen`, since the program may change folders
  std::atomic<Descriptor*> kept_ = nullptr;  // owned
};

// A pipe or a device, which cannot be opened twice.
class PipeFile final : public File {
 public:
  explicit PipeFile(std::unique_ptr<Descriptor> descriptor) : fd_(std::move(descriptor)) {}

  size_t read(uint64_t /*offset*/, char* to, size_t size) override {
    pollfd input = {.fd = fd_->get(), .events = POLLIN, .revents = 0};
    while (fd_->call("read", [&] { return poll(&input, 1, kWaitSlice.count()); }) == 0) {
      Interrupt::check();
    }
    return fd_->call("read", [&] { return ::read(fd_->get(), to, size); });
  }

  std::optional<uint64_t> size() const override { return std::nullopt; }
  std::string version() const override { return ""; }

 private:
  std::unique_ptr<Descriptor> fd_;
};

}  // namespace

std::unique_ptr<File> open_local_file(const std::string& path, const std::string& folder) {
  const std::filesystem::path place = std::filesystem::path(folder) / path;
  auto descriptor = std::make_unique<Descriptor>(place, kReadFlags, path);
  const struct stat status = status_of(*descriptor);
  if (S_ISDIR(status.st_mode)) throw Error::from_errno(EISDIR, "read", path);
  if (!S_ISREG(status.st_mode)) return std::make_unique<PipeFile>(std::move(descriptor));
  return std::make_unique<RegularFile>(std::move(descriptor), status, path, place);
}

}  // namespace feedline
