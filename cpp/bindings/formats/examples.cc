// Feature specs and parsers.
#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/formats/formats.h"
#include "feedline/codecs/example/sequence_parser.h"
#include "feedline/value/cast.h"
#include "feedline/value/utf8.h"

namespace feedline::bindings {
namespace {

FeatureSpec make_spec(py::handle key, FeatureSpec::Layout layout, std::string_view dtype,
                      const std::vector<int64_t>& shape, py::handle fallback, bool allow_missing,
                      bool inferred) {
  FeatureSpec spec = {.key = text_of(key),
                      .layout = layout,
                      .dtype = dtype == "text" ? DType::kString : dtype_named(dtype),
                      .is_text = dtype == "text",
                      .shape = shape_of(shape),
                      .allow_missing = allow_missing,
                      .inferred = inferred};
  const size_t needed = spec.layout == FeatureSpec::Layout::kFixed ? spec.shape.count() : 1;
  if (fallback.is_none()) return spec;
  under_key("default_value", [&] {
    const Array values = exact_cast(from_python(fallback).as_array(), spec.dtype);
    if (values.size() != needed) reject("it has ", values.size(), " values, not ", needed);
    if (spec.is_text) make_text(values.items<Bytes>());
    spec.fallback = values;
  });
  return spec;
}

Dict parse_batch(const ExampleParser& parser, const Value& records) {
  const Array strings = exact_cast(records.as_array(), DType::kString);
  if (strings.rank() != 1) reject("expected a list of serialised records, got ", records);
  return parser.parse_all(strings.items<Bytes>());
}

}  // namespace

void bind_examples(py::module_& module) {
  py::native_enum<FeatureSpec::Layout>(module, "FeatureLayout", "enum.Enum")
      .value("fixed", FeatureSpec::Layout::kFixed)
      .value("var_len", FeatureSpec::Layout::kVarLen)
      .value("sequence", FeatureSpec::Layout::kSequence)
      .finalize();
  py::class_<FeatureSpec>(module, "FeatureSpec").def(py::init(&make_spec));
  const py::classh<RecordParser> any_parser(module, "RecordParser");
  py::classh<ExampleParser, RecordParser>(module, "ExampleParser")
      .def(py::init<std::vector<FeatureSpec>>())
      .def("parse",
           [](const ExampleParser& parser, py::handle record) {
             return apply_natively(record,
                                   [&](const Value& one) { return parser.parse(one.as_bytes()); });
           })
      .def("parse_batch", [](const ExampleParser& parser, py::handle records) {
        return apply_natively(records, [&](const Value& all) { return parse_batch(parser, all); });
      });
  py::classh<SequenceParser>(module, "SequenceParser")
      .def(py::init<SequenceParser::Specs, SequenceParser::Specs>())
      .def("parse", [](const SequenceParser& parser, py::handle record) {
        return apply_natively(record, [&](const Value& one) {
          auto [context, lists] = parser.parse(one.as_bytes());
          Tuple both;
          both.items.emplace_back(std::move(context));
          both.items.emplace_back(std::move(lists));
          return both;
        });
      });
  module.def("parse_without_spec", [](py::handle record) {
    return apply_natively(record,
                          [](const Value& one) { return parse_without_spec(one.as_bytes()); });
  });
}

}  // namespace feedline::bindings
