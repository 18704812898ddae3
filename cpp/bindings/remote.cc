#include "bindings/remote.h"

#include "bindings/convert.h"
#include "bindings/errors.h"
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
  explicit RemoteFile(RemoteObject object) : file_(std::move(object)) {
    file_.use([this](py::handle file) {
      size_ = file.attr("size").cast<uint64_t>();
      version_ = text_of(file.attr("version"));
    });
  }
  ~RemoteFile() override { file_.invoke_quietly("close"); }

  size_t read(uint64_t offset, char* to, size_t size) override {
    return file_.use([&](py::handle file) {
      const py::buffer_info got = py::buffer(call(file.attr("read"), offset, size)).request();
      const size_t count = std::min(size, static_cast<size_t>(got.size));
      std::copy_n(static_cast<const char*>(got.ptr), count, to);
      return count;
    });
  }

  std::optional<uint64_t> size() const override { return size_; }
  std::string version() const override { return version_; }
  bool is_remote() const override { return true; }

  void limit_buffers(uint64_t bytes) override {
    File::limit_buffers(bytes);
    file_.use([bytes](py::handle file) { call(file.attr("limit_read_ahead"), bytes); });
  }

 private:
  RemoteObject file_;
  uint64_t size_ = 0;
  std::string version_;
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
        RemoteObject(url, [&] { return remote("open_file", to_str(url)); }));
  }

  std::unique_ptr<File> reopen(const FileStamp& stamp) override {
    return std::make_unique<RemoteFile>(
        RemoteObject(stamp.path, [&] { return remote("reopen_file", to_tuple(stamp)); }));
  }

  void start_reads(std::span<const RangeRequest> requests) override {
    in_python(requests.front().file->path, [&] {
      py::list reads;
      for (const auto& [file, offset, size, result] : requests) {
        reads.append(py::make_tuple(to_tuple(*file), offset, offset + size, result));
      }
      remote("start_reads", reads);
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

}  // namespace

StorePtr store_of(py::handle storage) {
  if (storage.is_none()) return nullptr;
  return std::make_shared<Fsspec>(py::reinterpret_borrow<py::object>(storage));
}

void bind_remote(py::module_& module) {
  static auto* const files = new Fsspec;
  set_remote_file_system(files);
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
