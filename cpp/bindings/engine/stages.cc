// Building a feed's stages. They belong to the runtime; Python only passes them along.
#include "feedline/stages/stages.h"

#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/engine/callables.h"
#include "bindings/engine/engine.h"
#include "feedline/ops/fusion.h"
#include "feedline/steps/steps.h"

namespace feedline::bindings {
namespace {

using Setup = const StageSetup&;
constexpr auto kBorrowed = py::return_value_policy::reference;

void bind_runtime(py::module_& module) {
  const py::class_<Meter> meter(module, "Meter");
  const py::class_<Stage> stage(module, "Stage");
  py::class_<Runtime, std::shared_ptr<Runtime>>(module, "Runtime")
      .def(py::init([](size_t num_threads, size_t prefetch, uint64_t memory_limit,
                       std::optional<uint64_t> largest_pool) {
        return std::make_shared<Runtime>(
            RuntimeOptions{num_threads, prefetch, memory_limit, largest_pool});
      }))
      .def("add_meter", &Runtime::add_meter, kBorrowed);
  py::class_<EndlessInput>(module, "EndlessInput").def(py::init<size_t, uint64_t>());
  py::class_<StageSetup>(module, "StageSetup")
      .def(py::init<Runtime&, Meter&, uint64_t, bool, std::optional<EndlessInput>>())
      .def_property_readonly(
          "meter", [](Setup setup) { return &setup.meter; }, kBorrowed);
  module.def("derive_seed", derive_seed);
}

void bind_sources(py::module_& module) {
  py::class_<Epochs>(module, "Epochs")
      .def(py::init<uint64_t, std::optional<uint64_t>, bool, std::shared_ptr<const WeightedChoice>,
                    uint64_t>());
  py::class_<ReadOptions>(module, "ReadOptions")
      .def(py::init<FormatPtr, size_t, bool, bool, size_t>());
  module.def("rows_stage", rows_stage, kBorrowed);
  module.def(
      "generator_stage",
      [](Setup setup, py::handle next, uint64_t salt) -> Stage& {
        return generator_stage(setup, python_generator(next), salt);
      },
      kBorrowed);
  module.def("queue_stage", queue_stage, kBorrowed);
  module.def("read_stage", read_stage, kBorrowed);
}

void bind_steps(py::module_& module) {
  const py::classh<Step> step(module, "Step");
  module.def("python_op", python_op);
  module.def("fuse", [](const std::vector<OpPtr>& ops) {
    std::vector<std::pair<OpPtr, size_t>> runs;
    for (FusedOp& fused : fuse(ops)) runs.emplace_back(std::move(fused.op), fused.count);
    return runs;
  });
  module.def("parse_step", parse_step);
  module.def("parse_sequence_step", parse_sequence_step);
  module.def("share_step", share_step);
  module.def(
      "map_stage",
      [](Setup setup, Stage& input, StepPtr step, std::vector<Meter*> meters,
         uint64_t work_id) -> Stage& {
        step->meters = std::move(meters);
        step->work_id = work_id;
        return map_stage(setup, input, std::move(step));
      },
      kBorrowed);
}

void bind_batching(py::module_& module) {
  using Remainder = BatchOptions::Remainder;
  py::native_enum<Remainder>(module, "Remainder", "enum.Enum")
      .value("keep", Remainder::kKeep)
      .value("drop", Remainder::kDrop)
      .value("pad", Remainder::kPad)
      .finalize();
  py::class_<BatchOptions>(module, "BatchOptions")
      .def(py::init<uint64_t, Remainder, bool, std::vector<std::string>, uint64_t, uint64_t>());
  module.def("batch_stage", batch_stage, kBorrowed);
  module.def("bucket_stage", bucket_stage, kBorrowed);
  module.def("pack_stage", pack_stage, kBorrowed);
}

}  // namespace

void bind_stages(py::module_& module) {
  bind_runtime(module);
  bind_sources(module);
  bind_steps(module);
  bind_batching(module);
  module.def("filter_stage", filter_stage, kBorrowed);
  module.def("unbatch_stage", unbatch_stage, kBorrowed);
  module.def(
      "flat_map_stage",
      [](Setup setup, Stage& input, py::handle function) -> Stage& {
        return flat_map_stage(setup, input, python_expander(function));
      },
      kBorrowed);
  module.def("skip_errors_stage", skip_errors_stage, kBorrowed);
  module.def("shuffle_stage", shuffle_stage, kBorrowed);
  module.def("split_stage", split_stage, kBorrowed);
  module.def("select_stage", select_stage, kBorrowed);
  py::class_<MixOptions>(module, "MixOptions").def(py::init<std::vector<double>, bool, bool>());
  module.def("mix_stage", mix_stage, kBorrowed);
}

}  // namespace feedline::bindings
