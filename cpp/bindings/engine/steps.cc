// Building a feed's steps.
#include "feedline/steps/steps.h"

#include <pybind11/stl.h>

#include "bindings/calling.h"
#include "bindings/convert.h"
#include "bindings/engine/engine.h"
#include "bindings/or_none.h"
#include "feedline/engine/runtime.h"
#include "feedline/ops/fusion.h"

namespace feedline::bindings {
namespace {

std::string public_url(const std::string& url) {
  return with_python([&] { return text_of(call(bridge("without_credentials"), to_str(url))); });
}

}  // namespace

void bind_steps(py::module_& module) {
  module.def("fuse", [](const std::vector<OpPtr>& ops) {
    std::vector<std::pair<OpPtr, size_t>> runs;
    for (FusedOp& fused : fuse(ops)) runs.emplace_back(std::move(fused.op), fused.count);
    return runs;
  });
  module.def("parse_step", [](const OrNone<ParserPtr>& parser, std::string key) {
    return parse_step(parser, std::move(key));
  });
  module.def("parse_sequence_step", parse_sequence_step);
  module.def("parse_csv_step", parse_csv_step);
  module.def("stack_keys_step", stack_keys_step);
  module.def("share_step", share_step);
  module.def("select_keys_step", select_keys_step);
  module.def("salt_step", salt_step);
  module.def("copy_keys_step", copy_keys_step);
  module.def("rename_step", rename_step);
  module.def("with_source_step",
             [](std::string key) { return with_source_step(std::move(key), public_url); });
  py::class_<MixUpOptions>(module, "MixUpOptions")
      .def(py::init<int64_t, double, double, double, bool>());
  module.def("mix_up_step",
             [](std::string key, std::string label, const MixUpOptions& options, Runtime& runtime) {
               return mix_up_step(std::move(key), std::move(label), options, runtime.workers());
             });
}

}  // namespace feedline::bindings
