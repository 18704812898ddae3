// Building a feed's stages. They belong to the runtime; Python only passes them along.
#include "feedline/stages/stages.h"

#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/engine/callables.h"
#include "bindings/engine/engine.h"
#include "feedline/steps/steps.h"

namespace feedline::bindings {
namespace {

using Setup = const StageSetup&;
constexpr auto kBorrowed = py::return_value_policy::reference;

void bind_sources(py::module_& module) {
  module.def(
      "slice_stage",
      [](Setup setup, RowSetPtr table, uint64_t first, std::optional<uint64_t> count,
         bool shuffle) -> Stage& {
        return slice_stage(setup, std::move(table), {first, count, shuffle});
      },
      kBorrowed);
  module.def(
      "generator_stage",
      [](Setup setup, py::handle next) -> Stage& {
        return generator_stage(setup, python_generator(next));
      },
      kBorrowed);
  module.def("queue_stage", queue_stage, kBorrowed);
  module.def(
      "read_stage",
      [](Setup setup, Stage& names, FormatPtr format, size_t cycle_length, bool with_origin,
         bool look_ahead) -> Stage& {
        return read_stage(setup, names, {std::move(format), cycle_length, with_origin, look_ahead});
      },
      kBorrowed);
}

void bind_steps(py::module_& module) {
  py::classh<Step> step(module, "Step");
  module.def("python_op", python_op);
  module.def("parse_step", parse_step);
  module.def("parse_sequence_step", parse_sequence_step);
  module.def("map_step", [](OpPtr op, const std::vector<std::pair<std::string, bool>>& keys) {
    std::vector<MapTarget> targets;
    targets.reserve(keys.size());
    for (const auto& [key, is_mask] : keys) targets.push_back({key, is_mask});
    return map_step(std::move(op), std::move(targets));
  });
  module.def("filter_step", filter_step);
  module.def("unbatch_step", unbatch_step);
  module.def("share_step", share_step);
}

}  // namespace

void bind_stages(py::module_& module) {
  const py::class_<Stage> stage(module, "Stage");
  const py::class_<StageSetup> setup(module, "StageSetup");
  py::class_<Runtime, std::shared_ptr<Runtime>>(module, "Runtime")
      .def(py::init([](size_t num_threads, size_t prefetch, uint64_t memory_limit) {
        return std::make_shared<Runtime>(RuntimeOptions{num_threads, prefetch, memory_limit});
      }))
      .def("set_up", [](Runtime& runtime, uint64_t seed, bool tolerant, bool endless,
                        uint64_t pooled_upstream) {
        return StageSetup{runtime, runtime.add_meter(), seed, tolerant, endless, pooled_upstream};
      });
  module.def("derive_seed", derive_seed);
  bind_sources(module);
  bind_steps(module);
  module.def("map_stage", map_stage, kBorrowed);
  module.def("flatten_stage", flatten_stage, kBorrowed);
  module.def("skip_errors_stage", skip_errors_stage, kBorrowed);
  module.def("shuffle_stage", shuffle_stage, kBorrowed);
  module.def("bucket_stage", bucket_stage, kBorrowed);
  module.def("pack_stage", pack_stage, kBorrowed);
  module.def("select_stage", select_stage, kBorrowed);
  module.def("mix_stage", mix_stage, kBorrowed);
  module.def(
      "batch_stage",
      [](Setup setup, Stage& input, uint64_t size, int remainder, bool dynamic_pad,
         std::vector<std::string> ragged, std::pair<uint64_t, uint64_t> share) -> Stage& {
        return batch_stage(setup, input,
                           {size, static_cast<BatchOptions::Remainder>(remainder), dynamic_pad,
                            std::move(ragged), share.first, share.second});
      },
      kBorrowed);
}

}  // namespace feedline::bindings
