#include "bindings/ops/lent_file.h"

#include <cstdio>

namespace feedline::bindings {

py::bytes LentFile::read(size_t count) {
  std::string_view bytes;
  try {
    if (!failure_) {
      Interrupt::check();
      std::optional<WithoutGil> released;
      if (!file_.is_in_memory()) released.emplace();
      bytes = file_.at(position_, count);
    }
  } catch (const Error& error) {
    failure_ = error;
  }
  position_ += bytes.size();
  return {bytes.data(), bytes.size()};
}

// A damaged file may ask for any offset. One below 0 wraps to beyond the end, where nothing is.
uint64_t LentFile::seek(int64_t offset, int whence) {
  const uint64_t base = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? position_ : file_.size();
  position_ = std::min<uint64_t>(base + offset, INT64_MAX);
  return position_;
}

void LentFile::bind(py::module_& module) {
  py::class_<LentFile, std::shared_ptr<LentFile>>(module, "LentFile")
      .def(py::init([](const py::bytes& contents) {
        return std::make_shared<LentFile>(MediaFile(Bytes::copy_of(std::string_view(contents))));
      }))
      .def("read", &LentFile::read)
      .def("seek", &LentFile::seek)
      .def("tell", [](const LentFile& self) { return self.position_; })
      .def_property_readonly("size", [](const LentFile& self) { return self.file_.size(); })
      .def_property_readonly("demuxer", [](const LentFile& self) { return self.framing_.demuxer; })
      .def_property_readonly("is_indexed",
                             [](const LentFile& self) { return self.framing_.is_indexed; });
}

}  // namespace feedline::bindings
