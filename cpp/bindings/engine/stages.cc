// Building a feed's stages. They belong to the runtime; Python only passes them along.
#include "feedline/stages/stages.h"

#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/engine/engine.h"
#include "bindings/or_none.h"

namespace feedline::bindings {
namespace {

using Setup = const StageSetup&;
constexpr auto kBorrowed = py::return_value_policy::reference;

// A task that calls a process must dwarf the round trip, and spends most of its time in a queue.
constexpr uint64_t kTaskNsWithProcesses = 20'000'000;

void bind_runtime(py::module_& module) {
  const py::class_<Meter> meter(module, "Meter");
  const py::class_<Stage> stage(module, "Stage");
  py::class_<Step, StepPtr>(module, "Step")
      .def("describe", [](Step& step, std::vector<Meter*> meters, uint64_t work_id) {
        step.meters = std::move(meters);
        step.work_id = work_id;
      });
  py::class_<Probe, std::shared_ptr<Probe>>(module, "Probe")
      .def(py::init<>())
      .def("readings", [](const Probe& probe) {
        std::vector<std::pair<uint64_t, uint64_t>> pairs;
        for (const Readings readings = probe.readings(); const Progress& one : readings.all())
          pairs.emplace_back(one.count, one.epochs);
        return pairs;
      });
  py::class_<Runtime, std::shared_ptr<Runtime>>(module, "Runtime")
      .def(py::init([](size_t num_threads, size_t prefetch, uint64_t memory_limit,
                       std::optional<uint64_t> largest_pool, bool calls_processes,
                       const OrNone<std::shared_ptr<Probe>>& probe,
                       const OrNone<DiskCachePtr>& disk_cache) {
        RuntimeOptions options = {num_threads, prefetch, memory_limit, largest_pool};
        if (calls_processes) options.task_ns = kTaskNsWithProcesses;
        options.probe = probe;
        options.disk_cache = disk_cache;
        return std::make_shared<Runtime>(options);
      }))
      .def("number_sources_from",
           [](Runtime& runtime, uint32_t first) { runtime.parts().sources = first; })
      .def("add_meter", &Runtime::add_meter, kBorrowed);
  py::class_<EndlessInput>(module, "EndlessInput").def(py::init<size_t, uint64_t>());
  py::class_<StageSetup>(module, "StageSetup")
      .def(py::init<Runtime&, Meter&, uint64_t, bool, std::optional<EndlessInput>, bool>())
      .def_property_readonly(
          "meter", [](Setup setup) { return &setup.meter; }, kBorrowed);
  module.def("derive_seed", derive_seed);
}

void bind_sources(py::module_& module) {
  py::class_<Epochs>(module, "Epochs")
      .def(py::init<uint64_t, std::optional<uint64_t>, bool,
                    OrNone<std::shared_ptr<const WeightedChoice>>, uint64_t, uint64_t>());
  py::class_<ReadOptions>(module, "ReadOptions")
      .def(py::init<FormatPtr, size_t, bool, bool, size_t, bool>());
}

// Each number is a NumPy scalar.
PadValues pad_values(py::handle others, const py::dict& by_key) {
  PadValues values;
  if (!others.is_none()) values.others = from_python(others).as_array();
  for (const auto& [key, number] : by_key)
    values.by_key.emplace_back(text_of(key), from_python(number).as_array());
  return values;
}

void bind_batching(py::module_& module) {
  using Names = std::vector<std::string>;
  py::class_<PadValues>(module, "PadValues").def(py::init(&pad_values));
  py::native_enum<Remainder>(module, "Remainder", "enum.Enum")
      .value("keep", Remainder::kKeep)
      .value("drop", Remainder::kDrop)
      .value("pad", Remainder::kPad)
      .value("pad_any", Remainder::kPadAny)
      .finalize();
  py::native_enum<PadSide>(module, "PadSide", "enum.Enum")
      .value("right", PadSide::kRight)
      .value("left", PadSide::kLeft)
      .finalize();
  py::native_enum<TooLong>(module, "TooLong", "enum.Enum")
      .value("split", TooLong::kSplit)
      .value("trim", TooLong::kTrim)
      .value("drop", TooLong::kDrop)
      .finalize();
  py::class_<BatchOptions>(module, "BatchOptions")
      .def(py::init<uint64_t, Remainder, std::optional<PadValues>, Names, uint64_t, uint64_t,
                    PadSide, bool>());
  py::class_<BucketOptions>(module, "BucketOptions")
      .def(py::init<std::string, std::vector<double>, std::vector<size_t>, Remainder, PadValues,
                    bool, std::vector<StepPtr>, PadSide, std::optional<double>, size_t, bool,
                    size_t, size_t>());
  py::class_<PackOptions>(module, "PackOptions")
      .def(py::init<Names, int64_t, PadValues, int64_t, TooLong>());
}

void bind_joining(py::module_& module) {
  py::class_<MixPhase>(module, "MixPhase").def(py::init<uint64_t, std::vector<double>>());
  py::class_<MixOptions>(module, "MixOptions").def(py::init<std::vector<MixPhase>, bool, bool>());
  py::class_<ZipOptions>(module, "ZipOptions")
      .def(py::init([](std::optional<std::vector<std::string>> keys,
                       std::vector<std::pair<size_t, size_t>> twins) {
        return ZipOptions{keys ? make_keys(std::move(*keys)) : nullptr, std::move(twins)};
      }));
  py::class_<Pairing, std::shared_ptr<Pairing>>(module, "Pairing").def(py::init<>());
}

void bind_choosing(py::module_& module) {
  py::native_enum<Skipping>(module, "Skipping", "enum.Enum")
      .value("drop", Skipping::kDrop)
      .value("leave_gap", Skipping::kLeaveGap)
      .value("forbid", Skipping::kForbid)
      .finalize();
  py::class_<SplitOptions>(module, "SplitOptions")
      .def(py::init([](uint64_t seed, double low, double high, const py::dict& longer_names) {
        SplitOptions options = {seed, low, high};
        for (const auto& [path, name] : longer_names)
          options.longer_names[text_of(path)] = text_of(name);
        return options;
      }));
}

}  // namespace

void bind_stages(py::module_& module) {
  bind_runtime(module);
  bind_sources(module);
  bind_batching(module);
  bind_joining(module);
  bind_choosing(module);
  list_stages([&](const char* name, auto make) { module.def(name, make, kBorrowed); });
}

}  // namespace feedline::bindings
