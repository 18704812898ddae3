#include <sys/stat.h>

#include <atomic>
#include <random>

#include "feedline/base/platform.h"
#include "feedline/io/descriptor.h"
#include "feedline/io/local_file.h"

namespace feedline {
namespace {

namespace fs = std::filesystem;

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
    start_writeback(written_, written_ + std::ssize(bytes));
    written_ += std::ssize(bytes);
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
  void start_writeback(off_t begin, off_t end) {
    begin -= begin % kWritebackBytes;
    end -= end % kWritebackBytes;
    if (end > begin) feedline::start_writeback(fd_.get(), begin, end - begin);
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
};

}  // namespace

std::unique_ptr<Sink> create_local_file(const std::string& path, const std::string& folder,
                                        bool atomic) {
  const fs::path place = path.empty() ? fs::path() : fs::path(folder) / path;
  struct stat existing = {};
  const bool special = stat(place.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode);
  if (!atomic || special || path.empty())
    return std::make_unique<InPlaceSink>(place, O_TRUNC, path);

  std::error_code problem;
  fs::path target = fs::weakly_canonical(fs::absolute(place), problem);  // writes through a link
  if (problem) throw Error::from_errno(problem.value(), "open", path);
  std::random_device entropy;
  fs::path temporary = target.parent_path() / concat(".feedline-", entropy(), entropy(), ".tmp");
  return std::make_unique<AtomicSink>(std::move(temporary), std::move(target), path);
}

}  // namespace feedline
