// The ops on sound, and the decoders that they get from Python. Python has checked the arguments.
#include "feedline/ops/sounds/sounds.h"

#include <pybind11/stl.h>

#include "bindings/calling.h"
#include "bindings/convert.h"
#include "bindings/ops/ops.h"
#include "feedline/memory/task_memory.h"

namespace feedline::bindings {
namespace {

std::vector<std::string> sndfile_names() {
  return with_python([] {
    const py::object names = py::module_::import("feedline.ops._sndfile").attr("library_names");
    return call(names).cast<std::vector<std::string>>();
  });
}

// It takes the GIL for each file.
class PythonContainers final : public ContainerCodec {
 public:
  Sound decode_sound(const Bytes& file) const override {
    return with_result_of("decode_sound", file, [](const py::tuple& result) {
      return Sound{from_python(result[0], Form::kArrays).as_array(), result[1].cast<int64_t>()};
    });
  }

  double duration(const Bytes& file) const override {
    return with_result_of("duration", file,
                          [](py::handle result) { return result.cast<double>(); });
  }

 private:
  template <class Use>
  static std::invoke_result_t<Use, py::object> with_result_of(const char* function,
                                                              const Bytes& file, const Use& use) {
    const TaskMemory::WithoutWaiting under_the_gil;
    return with_python([&] {
      const py::object found = py::module_::import("feedline._media.containers").attr(function);
      try {
        return use(call(found, py::bytes(file.view())));
      } catch (const Error& error) {
        throw unwrapped(error);  // so that it gets its place, like a native decoder's
      }
    });
  }
};

SoundCodecs sound_codecs() { return {sndfile_names, std::make_shared<PythonContainers>()}; }

using SoundFacts = std::tuple<std::string, int64_t, int64_t, double>;

// The format, rate, channels and seconds; or nothing for what takes a `ContainerCodec`.
std::optional<SoundFacts> sound_facts(const py::bytes& file) {
  const sound::FindSndfile find = sndfile_names;
  const auto reader = sound::open_sound(std::string_view(file), find);
  if (!reader) return std::nullopt;
  const sound::Info& info = reader->info();
  return SoundFacts(info.format, info.rate, info.channels, info.seconds());
}

}  // namespace

void bind_sounds(py::module_& module) {
  module.attr("LEAST_SOUND_RATE") = sound::kLeastRate;
  module.attr("MOST_SOUND_RATE") = sound::kMostRate;
  module.attr("MOST_SOUND_CHANNELS") = sound::kMostChannels;
  module.def("decode_audio", [](int64_t rate, int64_t channels) {
    return make_decode_audio(rate, channels, sound_codecs());
  });
  module.def("duration", [] { return make_duration(sound_codecs()); });
  module.def("sound_facts", sound_facts);
  list_sound_ops(offer_to(module));
}

}  // namespace feedline::bindings
