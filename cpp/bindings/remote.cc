#include "bindings/remote.h"

#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/errors.h"
#include "feedline/io/disk_cache.h"
#include "feedline/io/file_lock.h"
#include "feedline/io/pending_read.h"

namespace feedline::bindings {
namespace {

// The core's own error for one that carries an exception. It needs the GIL.
Error error_of_store(const Error& raised) {
  Error error = unwrapped(raised);
  if (error.cause && error.cause->is_fatal()) error.code = Code::kInterrupted;
  error.of_machine = error.code != Code::kNotFound;
  return error;
}

// Runs `work` with the GIL, and turns feedline's exceptions into the core's own.
template <class Work>
auto in_python(const std::string& url, const Work& work) {
  const WithGil gil;
  try {
    return work();
  } catch (const Error& raised) {
    Error error = error_of_store(raised);
    error.place.path = url;
    throw Error(error);
  }
}

// An object of `feedline._io.remote`.
class RemoteObject {
 public:
  // `make` runs with the GIL.
  template <class Make>
  RemoteObject(std::string url, const Make& make)
      : url_(std::move(url)), object_(in_python(url_, [&] { return share(make()); })) {}

  // Runs `work(object)` with the GIL.
  template <class Work>
  auto use(const Work& work) const {
    return in_python(url_, [&] { return work(py::handle(object_.get())); });
  }

  void invoke(const char* method) const {
    use([method](py::handle object) { call(object.attr(method)); });
  }

  // For destructors, which have nobody to report a failure to.
  void invoke_quietly(const char* method) const noexcept {
    try {
      invoke(method);
    } catch (const std::exception&) {
      return;
    }
  }

 private:
  std::string url_;
  SharedObject object_;
};

class RemoteFile final : public File {
 public:
  enum class Access : uint8_t { kInSequence, kAtRandom };

  RemoteFile(RemoteObject object, Access access) : file_(std::move(object)), access_(access) {
    file_.use([this](py::handle file) {
      size_ = file.attr("size").cast<uint64_t>();
      version_ = text_of(file.attr("version"));
      cached_ = file.attr("cached").cast<std::shared_ptr<CachedFile>>();
      own_cache_ = file.attr("own_cache").cast<DiskCachePtr>();
    });
    // A library may read it on threads of its own. A file that is read at random serves many feeds.
    if (!own_cache_ && access == Access::kInSequence) own_cache_ = disk_cache_of_thread();
  }
  ~RemoteFile() override { file_.invoke_quietly("close"); }

  size_t read(uint64_t offset, char* to, size_t size) override {
    if (cached_ && cache() && !reads_ahead_) {
      const size_t count = std::min<uint64_t>(size, size_ - std::min(offset, size_));
      if (cached_->read(*cache(), offset, to, count)) return count;
      if (access_ == Access::kInSequence) reads_ahead_ = true;
    }
    return file_.use([&](py::handle file) {
      const py::buffer_info got =
          py::buffer(call(file.attr("read"), offset, size, cache())).request();
      const size_t count = std::min(size, static_cast<size_t>(got.size));
      std::copy_n(static_cast<const char*>(got.ptr), count, to);
      return count;
    });
  }

  std::optional<uint64_t> size() const override { return size_; }
  std::string version() const override { return version_; }
  bool is_remote() const override { return true; }
  bool is_cached(uint64_t offset, uint64_t size) const override {
    return cached_ && cache() && cached_->has(*cache(), offset, size);
  }

  void limit_buffers(uint64_t bytes) override {
    File::limit_buffers(bytes);
    file_.use([bytes](py::handle file) { call(file.attr("limit_read_ahead"), bytes); });
  }

 private:
  const DiskCachePtr& cache() const { return own_cache_ ? own_cache_ : disk_cache_of_thread(); }

  RemoteObject file_;
  Access access_;
  uint64_t size_ = 0;
  std::string version_;
  std::shared_ptr<CachedFile> cached_;  // null if it cannot be cached
  DiskCachePtr own_cache_;
  // Set by the first miss in sequence. Python must then see each read, to fetch ahead of them.
  std::atomic<bool> reads_ahead_ = false;
};

class RemoteSink final : public Sink {
 public:
  explicit RemoteSink(RemoteObject object) : sink_(std::move(object)) {}
  ~RemoteSink() override {
    if (!committed_) sink_.invoke_quietly("abort");
  }

  void write(std::string_view bytes) override {
    sink_.use([bytes](py::handle sink) { call(sink.attr("write"), py::bytes(bytes)); });
  }

  void commit() override {
    sink_.invoke("commit");
    committed_ = true;
  }

 private:
  RemoteObject sink_;
  bool committed_ = false;
};

class Fsspec final : public RemoteFileSystem {
 public:
  // Without a `Storage`, fsspec's own configuration holds.
  Fsspec() = default;
  explicit Fsspec(const py::object& storage)
      : storage_(share(storage)), folder_(text_of(storage.attr("folder"))) {
    for (const auto& [name, other] : py::dict(storage.attr("others"))) {
      other_folders_[text_of(name)] = text_of(other.attr("folder"));
    }
  }

  std::string folder_of(const std::string& name) const override {
    const auto other = other_folders_.find(name);
    return other != other_folders_.end() ? other->second : folder_;
  }

  std::unique_ptr<File> open(const std::string& url) override {
    return std::make_unique<RemoteFile>(
        RemoteObject(url, [&] { return remote("open_file", to_str(url)); }),
        RemoteFile::Access::kInSequence);
  }

  std::unique_ptr<File> reopen(const FileStamp& stamp) override {
    return std::make_unique<RemoteFile>(
        RemoteObject(stamp.path, [&] { return remote("reopen_file", to_tuple(stamp)); }),
        RemoteFile::Access::kAtRandom);
  }

  size_t start_reads(std::span<const RangeRequest> requests) override {
    return in_python(requests.front().file->path, [&] {
      py::list reads;
      for (const auto& [file, offset, size, result] : requests) {
        reads.append(py::make_tuple(to_tuple(*file), offset, offset + size, result));
      }
      return remote("start_reads", py::make_tuple(reads, disk_cache_of_thread())).cast<size_t>();
    });
  }

  std::string without_credentials(const std::string& url) const override {
    return in_python(url,
                     [&] { return text_of(call(bridge("without_credentials"), to_str(url))); });
  }

  std::unique_ptr<Sink> create(const std::string& url) override {
    const std::string local =
        in_python(url, [&] { return text_of(remote("local_path", to_str(url))); });
    if (!local.empty()) return create_file(local, /*atomic=*/true);
    return std::make_unique<RemoteSink>(
        RemoteObject(url, [&] { return remote("RemoteSink", to_str(url)); }));
  }

 private:
  static py::tuple to_tuple(const FileStamp& stamp) {
    return py::make_tuple(to_str(stamp.path), stamp.size, to_str(stamp.version));
  }

  py::object remote(const char* function, const py::object& argument) const {
    const py::handle storage = storage_ ? storage_.get() : Py_None;
    return call(bridge("call_remote"), function, argument, storage);
  }

  SharedObject storage_;
  std::string folder_;
  std::unordered_map<std::string, std::string> other_folders_;
};

// A `FileLock` for a `with` statement.
class LockContext {
 public:
  explicit LockContext(py::handle path) : path_(text_of(path)) {}

  void enter() { lock_.emplace(path_); }
  void exit(py::handle /*type*/, py::handle /*error*/, py::handle /*traceback*/) { lock_.reset(); }

 private:
  std::string path_;
  std::optional<FileLock> lock_;
};

// None for a miss.
std::optional<py::bytes> read_cached(const CachedFile& file, const DiskCache& cache,
                                     uint64_t offset, size_t size) {
  py::bytes bytes(nullptr, size);
  char* to = PyBytes_AS_STRING(bytes.ptr());
  {
    const WithoutGil released;
    if (!file.read(cache, offset, to, size)) to = nullptr;
  }
  return to != nullptr ? std::optional(std::move(bytes)) : std::nullopt;
}

void bind_disk_cache(py::module_& module) {
  py::class_<DiskCache, DiskCachePtr>(module, "DiskCache")
      .def(py::init([](py::handle folder, std::optional<uint64_t> limit) {
        return std::make_shared<DiskCache>(DiskCache{text_of(folder), limit});
      }))
      .def_property_readonly("folder", [](const DiskCache& cache) { return to_str(cache.folder); })
      .def_readonly("limit", &DiskCache::limit);
  py::class_<CachedFile, std::shared_ptr<CachedFile>>(module, "CachedFile")
      .def(py::init<std::string, uint64_t>())
      .def_property_readonly("key", &CachedFile::key)
      .def("confirm", &CachedFile::confirm)
      .def("is_confirmed", &CachedFile::is_confirmed)
      .def("has", &CachedFile::has)
      .def("read", read_cached)
      .def("block_name", &CachedFile::block_name)
      .def("checksums", [](const CachedFile& file, uint64_t block, std::string_view bytes) {
        return py::bytes(file.checksums(block, bytes));
      });
  module.attr("CACHE_BLOCK_BYTES") = CachedFile::kBlockBytes;
}

}  // namespace

StorePtr store_of(py::handle storage) {
  if (storage.is_none()) return nullptr;
  return std::make_shared<Fsspec>(py::reinterpret_borrow<py::object>(storage));
}

void bind_remote(py::module_& module) {
  static auto* const files = new Fsspec;
  set_remote_file_system(files);
  bind_disk_cache(module);
  py::class_<PendingRead, std::shared_ptr<PendingRead>>(module, "PendingRead")
      .def("finish", &PendingRead::finish)
      .def("fail",
           [](PendingRead& read, py::object exception) {
             read.fail(error_of_store(carrying(Code::kForeign, std::move(exception))));
           })
      .def("is_abandoned", &PendingRead::is_abandoned);
  py::class_<LockContext>(module, "FileLock")
      .def(py::init<py::handle>())
      .def("__enter__", &LockContext::enter, py::call_guard<WithoutGil>())
      .def("__exit__", &LockContext::exit);
  module.def("check_interrupt", &Interrupt::check);
}

}  // namespace feedline::bindings
