// The ops on sound, and the decoders that they get from Python. Python has checked the arguments.
#include "feedline/ops/sounds/sounds.h"

#include <pybind11/stl.h>

#include "bindings/calling.h"
#include "bindings/convert.h"
#include "bindings/ops/ops.h"
#include "bindings/ops/pyav_codec.h"

namespace feedline::bindings {
namespace {

std::vector<std::string> sndfile_names() {
  return with_python([] {
    const py::object names = py::module_::import("feedline.ops._sndfile").attr("library_names");
    return call(names).cast<std::vector<std::string>>();
  });
}

SoundCodecs sound_codecs() { return {sndfile_names, pyav_codec()}; }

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
  module.attr("MOST_SOUND_SAMPLES") = sound::kMostSamples;
  module.def("decode_audio", [](int64_t rate, int64_t channels) {
    return make_decode_audio(rate, channels, sound_codecs());
  });
  module.def("duration", [] { return make_duration(sound_codecs()); });
  module.def("sound_facts", sound_facts);
  list_sound_ops(offer_to(module));
}

}  // namespace feedline::bindings
