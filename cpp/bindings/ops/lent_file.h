// A media file as the file object that PyAV reads.
#pragma once

#include <optional>

#include "bindings/calling.h"
#include "feedline/codecs/media/container_framing.h"

namespace feedline::bindings {

// FFmpeg takes a failed read for the end of the file or for damage. So a failure is kept here,
// and overrules whatever came of the call that met it.
class LentFile {
 public:
  // Throws if the file is cut short.
  explicit LentFile(MediaFile file) : file_(std::move(file)), framing_(check_container(file_)) {}

  // Gives `work()`, which runs with the GIL and may read this file.
  template <class Work>
  auto in_python(const Work& work) const {
    const WithGil gil;
    try {
      auto result = with_python(work);
      if (!failure_) return result;
    } catch (const Error& error) {
      if (!failure_) throw unwrapped(error);  // so that it gets its place, like a native one
    }
    throw Error(*failure_);
  }

  static void bind(py::module_& module);

 private:
  py::bytes read(size_t count);
  uint64_t seek(int64_t offset, int whence);

  MediaFile file_;
  ContainerFraming framing_;
  uint64_t position_ = 0;
  std::optional<Error> failure_;
};

}  // namespace feedline::bindings
