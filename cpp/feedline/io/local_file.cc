#include "feedline/io/local_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <random>
#include <utility>

#include "feedline/base/error.h"
#include "feedline/base/wait.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

// Owns a descriptor. Its errors name `path`, which for a temporary file is that of the target.
class Descriptor {
 public:
  Descriptor(const fs::path& actual, int flags, std::string path) : path_(std::move(path)) {
    ensure_open(actual, flags);
  }
  ~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return fd_; }

  void ensure_open(const fs::path& actual, int flags) {
    if (fd_ < 0)
      fd_ = call("open", [&] { return ::open(actual.c_str(), flags | O_CLOEXEC, 0666); });
  }

  // Makes a system call until it neither is interrupted nor would block; throws if it fails.
  template <class Call>
  auto call(std::string_view action, const Call& system_call) const -> decltype(system_call()) {
    while (true) {
      const auto result = system_call();
      if (result >= 0) return result;
      if (errno != EINTR && errno != EAGAIN) throw Error::from_errno(errno, action, path_);
      Interrupt::check();
    }
  }

  // Some file systems report a failed write only here.
  void close() {
    if (::close(std::exchange(fd_, -1)) != 0 && errno != EINTR) {
      throw Error::from_errno(errno, "write", path_);
    }
  }

 private:
  std::string path_;
  int fd_ = -1;
};

// Uses pread rather than mmap, under which a file that shrinks kills the process.
class LocalFile final : public File {
 public:
  explicit LocalFile(const std::string& path) : fd_(path, O_RDONLY | O_NONBLOCK, path) {
    fd_.call("open", [&] { return fstat(fd_.get(), &status_); });
    if (S_ISDIR(status_.st_mode)) throw Error::from_errno(EISDIR, "read", path);
  }

  size_t read(uint64_t offset, char* to, size_t size) override {
    if (S_ISREG(status_.st_mode)) {
      return fd_.call("read", [&] { return pread(fd_.get(), to, size, offset); });
    }
    pollfd input = {.fd = fd_.get(), .events = POLLIN, .revents = 0};
    while (fd_.call("read", [&] { return poll(&input, 1, kWaitSlice.count()); }) == 0) {
      Interrupt::check();
    }
    return fd_.call("read", [&] { return ::read(fd_.get(), to, size); });
  }

  std::optional<uint64_t> size() const override {
    return S_ISREG(status_.st_mode) ? std::optional<uint64_t>(status_.st_size) : std::nullopt;
  }

  std::string version() const override {
    return concat(status_.st_ino, "-", status_.st_mtim.tv_sec, ".", status_.st_mtim.tv_nsec);
  }

 private:
  Descriptor fd_;
  struct stat status_ = {};
};

class InPlaceSink : public Sink {
 public:
  InPlaceSink(const fs::path& actual, int flags, const std::string& path)
      : fd_(actual, O_WRONLY | O_CREAT | flags, path) {}

  void write(std::string_view bytes) override {
    while (!bytes.empty()) {
      bytes.remove_prefix(
          fd_.call("write", [&] { return ::write(fd_.get(), bytes.data(), bytes.size()); }));
    }
  }

  void commit() override { fd_.close(); }

 protected:
  Descriptor fd_;
};

// Writes a hidden file beside the target, which no usual glob matches, and renames it.
class AtomicSink final : public InPlaceSink {
 public:
  AtomicSink(fs::path temporary, fs::path target, const std::string& path)
      : InPlaceSink(temporary, O_EXCL, path),
        temporary_(std::move(temporary)),
        target_(std::move(target)) {
    struct stat old = {};
    if (stat(target_.c_str(), &old) == 0) mode_ = old.st_mode & 0777;
    if (mode_) fchmod(fd_.get(), *mode_ | S_IWUSR);
    stays_open_ = live_sinks++ < kMostOpen;
    if (!stays_open_) fd_.close();
  }

  ~AtomicSink() override {
    --live_sinks;
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  void write(std::string_view bytes) override {
    fd_.ensure_open(temporary_, O_WRONLY | O_APPEND);
    InPlaceSink::write(bytes);
    written_ += std::ssize(bytes);
    if (written_ - sent_ >= kWritebackBytes) start_writeback();
    if (!stays_open_) fd_.close();
  }

  void commit() override {
    fd_.ensure_open(temporary_, O_WRONLY | O_APPEND);
    if (mode_) fchmod(fd_.get(), *mode_);
    fd_.call("write", [&] { return fsync(fd_.get()); });
    fd_.close();
    fd_.call("replace", [&] { return rename(temporary_.c_str(), target_.c_str()); });
    temporary_.clear();
    // Not every file system can sync a folder, and the file is in place either way.
    const int folder = open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC);
    if (folder < 0) return;
    fsync(folder);
    close(folder);
  }

 private:
  // Lets the disk work while more is encoded, so that little is left for `commit` to wait for. It
  // is only a hint: the sync there reports what failed.
  void start_writeback() {
    const off_t size = (written_ - sent_) / kWritebackBytes * kWritebackBytes;
    sync_file_range(fd_.get(), sent_, size, SYNC_FILE_RANGE_WRITE);
    sent_ += size;
  }

  static constexpr off_t kWritebackBytes = off_t{2} << 20;
  // Thousands of shards would use up the descriptors, so the rest open their file for each write.
  static constexpr int kMostOpen = 32;
  static inline std::atomic<int> live_sinks = 0;

  fs::path temporary_;
  fs::path target_;
  std::optional<mode_t> mode_;  // of the file that it replaces
  bool stays_open_;
  off_t written_ = 0;
  off_t sent_ = 0;  // how much of that the disk has been asked to take
};

}  // namespace

std::unique_ptr<File> open_local_file(const std::string& path) {
  return std::make_unique<LocalFile>(path);
}

std::unique_ptr<Sink> create_local_file(const std::string& path, bool atomic) {
  struct stat existing = {};
  const bool special = stat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode);
  if (!atomic || special || path.empty()) return std::make_unique<InPlaceSink>(path, O_TRUNC, path);

  std::error_code problem;
  fs::path target = fs::weakly_canonical(fs::absolute(path), problem);  // writes through a link
  if (problem) throw Error::from_errno(problem.value(), "open", path);
  std::random_device entropy;
  fs::path temporary = target.parent_path() / concat(".feedline-", entropy(), entropy(), ".tmp");
  return std::make_unique<AtomicSink>(std::move(temporary), std::move(target), path);
}

}  // namespace feedline
