// Parsing JSON lines, and packing them.
#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/formats/formats.h"
#include "feedline/codecs/json/example_maker.h"
#include "feedline/codecs/json/parser.h"
#include "feedline/formats/scan.h"
#include "feedline/formats/text_lines.h"
#include "feedline/formats/tfrecord/writer.h"

namespace feedline::bindings {
namespace {

// Writes an Example for each line of a file. An error's record is the line's number, from 0.
void pack_lines(json::ExampleMaker& maker, py::handle name, TFRecordWriter& examples,
                ScanProgress& progress) {
  const std::string path = text_of(name);
  const WithoutGil released;
  const auto lines =
      text_line_format({.inflate = true, .skip_blank = true, .lone_cr_ends_line = true})
          ->open(open_watched(path, progress), {.path = path});
  for (Record line; lines->next(line);) {
    examples.write(at_position(path, line.position, [&] { return maker.make(line.bytes.view()); }));
  }
}

}  // namespace

void bind_json(py::module_& module) {
  module.def("json_parser", json::make_parser);
  module.def("json_features",
             [](std::string_view line) { return to_python(json::features_of(line)); });
  py::class_<json::ExampleMaker>(module, "ExampleMaker")
      .def(py::init<bool>(), py::arg("may_round"))
      .def("pack_lines", pack_lines)
      .def("must_repeat", &json::ExampleMaker::must_repeat)
      .def("settle", &json::ExampleMaker::settle);
}

}  // namespace feedline::bindings
