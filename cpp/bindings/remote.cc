#include "bindings/remote.h"

#include "bindings/convert.h"
#include "bindings/errors.h"
#include "feedline/io/file.h"

namespace feedline::bindings {
namespace {

// Runs `work` with the GIL, and turns feedline's exceptions into the core's own.
template <class Work>
auto in_python(const std::string& url, const Work& work) {
  const WithGil gil;
  try {
    return work();
  } catch (const Error& raised) {
    Error error = unwrapped(raised);
    if (error.cause && error.cause->is_fatal()) error.code = Code::kInterrupted;
    error.place.path = url;
    error.of_machine = error.code != Code::kNotFound;
    throw Error(error);
  }
}

// An object of `feedline._io.remote`.
class RemoteObject {
 public:
  RemoteObject(const char* type, std::string url) : url_(std::move(url)) {
    object_ =
        in_python(url_, [&] { return share(call(bridge("open_remote"), type, to_str(url_))); });
  }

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
  explicit RemoteFile(const std::string& url) : file_("RemoteFile", url) {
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
  explicit RemoteSink(const std::string& url) : sink_("RemoteSink", url) {}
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

struct Fsspec final : RemoteFileSystem {
  std::unique_ptr<File> open(const std::string& url) override {
    return std::make_unique<RemoteFile>(url);
  }
  std::unique_ptr<Sink> create(const std::string& url) override {
    return std::make_unique<RemoteSink>(url);
  }
};

}  // namespace

void bind_remote() {
  static auto* const files = new Fsspec;
  set_remote_file_system(files);
}

}  // namespace feedline::bindings
