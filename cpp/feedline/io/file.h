// Files to read and to write, local or remote.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace feedline {

// What a decoder must keep, however little memory there is: the latest output of zstd, to which
// later input may refer, or a whole page of each of Parquet's columns.
struct DecoderWindow {
  enum class Kind : uint8_t { kZstd, kParquetPages };

  uint64_t size;    // with the decoder's own buffers
  uint64_t filled;  // only this much of it takes memory so far
  Kind kind = Kind::kZstd;
};

// Where memory is scarce, a window's pages go back to the system once it is freed. Elsewhere malloc
// keeps them, which spares the next file its page faults.
enum class Memory : uint8_t { kAmple, kScarce };

using WindowWatcher = std::function<Memory(const DecoderWindow&)>;

class File {
 public:
  virtual ~File() = default;

  // Reads up to `size` bytes, and returns 0 only at the end. Safe on several threads at once,
  // except on a pipe, which must be read in order.
  virtual size_t read(uint64_t offset, char* to, size_t size) = 0;

  // As it was when opened. A pipe has none.
  virtual std::optional<uint64_t> size() const = 0;
  // Changes when the contents do.
  virtual std::string version() const = 0;
  // Whether each read is a round trip, so that reading through beats hopping.
  virtual bool is_remote() const { return false; }
  // Whether these bytes of a remote file are likely to need no request, since a cache has them.
  virtual bool is_cached(uint64_t /*offset*/, uint64_t /*size*/) const { return false; }

  // Asks the file, and whatever reads it, to keep their buffers within about `bytes` together.
  // Call it before the first read.
  virtual void limit_buffers(uint64_t bytes) { buffer_limit_ = bytes; }
  uint64_t buffer_limit() const { return buffer_limit_; }

  // A decoder whose window no `buffer_limit` can bound reports it to `watcher` after each read, and
  // passes on what that throws. Call it before the first read.
  void watch_window(WindowWatcher watcher) { window_watcher_ = std::move(watcher); }
  Memory report_window(const DecoderWindow& window) const {
    return window_watcher_ ? window_watcher_(window) : Memory::kAmple;
  }

  // Reads `size` bytes unless the file ends first, and returns how many.
  size_t read_fully(uint64_t offset, char* to, size_t size);

 private:
  uint64_t buffer_limit_ = UINT64_MAX;
  WindowWatcher window_watcher_;
};

// Destroying a sink before `commit` abandons it.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void write(std::string_view bytes) = 0;
  // Hands on what is held back, so that a reader of the file in progress sees it.
  virtual void flush() {}
  virtual void commit() = 0;
};

class PendingRead;
class RemoteFileSystem;

// Where the URLs of one source or writer lead, with its keys and endpoint. Null stands for the one
// that `set_remote_file_system` was given.
using StorePtr = std::shared_ptr<RemoteFileSystem>;

// What a file was when it was indexed.
struct FileStamp {
  std::string path;
  std::string version;  // as `File::version` gave it
  uint64_t size = 0;
  StorePtr store = nullptr;
};

// Bytes that lie within a remote file, and where they are to go.
struct RangeRequest {
  const FileStamp* file;
  uint64_t offset;
  uint64_t size;
  std::shared_ptr<PendingRead> result;
};

// Serves the names that hold "://". The bindings implement it.
class RemoteFileSystem {
 public:
  virtual ~RemoteFileSystem() = default;

  virtual std::unique_ptr<File> open(const std::string& url) = 0;
  // For reads at random. It may trust the stamp, if each read then fails on another version.
  virtual std::unique_ptr<File> reopen(const FileStamp& stamp) { return open(stamp.path); }
  // Sees to it that each result is finished or failed, sooner or later, on any thread. The stamps
  // need only last for this call. Returns how many requests the store is asked at once.
  virtual size_t start_reads(std::span<const RangeRequest> requests) = 0;
  virtual std::unique_ptr<Sink> create(const std::string& url) = 0;

  // The URL without its user, password and query.
  virtual std::string without_credentials(const std::string& url) const { return url; }

  // The folder that a relative name of a local file starts from; empty for the current one.
  virtual std::string folder_of(const std::string& /*name*/) const { return {}; }
};

// Called once, before any file is opened. `remote` must live for good.
void set_remote_file_system(RemoteFileSystem* remote);

// What serves `name`; null for a local file.
RemoteFileSystem* remote_file_system(const std::string& name, const StorePtr& store);

// `name` as it may appear in a record's key, which programs log and store.
std::string public_name(const std::string& name);

// Does not block on a named pipe. Any number of files may be open at once: they share a budget of
// descriptors.
std::unique_ptr<File> open_file(const std::string& name, const StorePtr& store = nullptr);

// With `atomic`, the target stays as it was until `commit` replaces it with the whole, synced file.
std::unique_ptr<Sink> create_file(const std::string& name, bool atomic,
                                  const StorePtr& store = nullptr);

}  // namespace feedline
