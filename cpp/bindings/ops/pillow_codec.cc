#include "bindings/ops/pillow_codec.h"

#include "bindings/convert.h"
#include "bindings/errors.h"
#include "feedline/memory/task_memory.h"

namespace feedline::bindings {
namespace {

// Gives `use(feedline.ops._pillow)`, called with the GIL.
template <class Use>
auto with_pillow(const Use& use) {
  const WithGil gil;
  try {
    return use(py::module_::import("feedline.ops._pillow"));
  } catch (const Error& error) {
    throw unwrapped(error);  // so that it gets its place, like a native decoder's
  }
}

class PillowCodec final : public ImageCodec {
 public:
  // The header is read first and the GIL let go, so that no wait for memory holds it.
  Array decode(std::string_view file, const PixelFormat& format, bool orient) const override {
    const LibraryMemory memory(with_pillow([&](const py::module_& pillow) {
      return call(py::object(pillow.attr("working_bytes")), py::bytes(file)).cast<size_t>();
    }));
    const std::string dtype = format.dtype ? to_string(*format.dtype) : "stored";
    const TaskMemory::WithoutWaiting under_the_gil;
    return with_pillow([&](const py::module_& pillow) {
      const py::object decode = pillow.attr("decode");
      return from_python(call(decode, py::bytes(file), format.channels, dtype, orient)).as_array();
    });
  }
};

}  // namespace

std::shared_ptr<const ImageCodec> pillow_codec() { return std::make_shared<PillowCodec>(); }

}  // namespace feedline::bindings
