// WebDataset's tars, and files of tokens.
#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/formats/formats.h"
#include "bindings/remote.h"
#include "feedline/codecs/webdataset/sample_parser.h"
#include "feedline/formats/tokens/token_rows.h"

namespace feedline::bindings {
namespace {

using webdataset::SampleParser;
using Selected = std::vector<std::pair<py::str, std::vector<py::str>>>;

std::shared_ptr<SampleParser> make_sample_parser(const std::optional<Selected>& select,
                                                 bool decode) {
  if (!select) return std::make_shared<SampleParser>(std::nullopt, decode);
  std::vector<webdataset::Choice> choices;
  for (const auto& [key, fields] : *select) {
    choices.push_back({text_of(key), {}});
    for (const py::str& field : fields) choices.back().fields.push_back(text_of(field));
  }
  return std::make_shared<SampleParser>(std::move(choices), decode);
}

tokens::TokenFile describe_tokens(py::handle name, py::handle index_name,
                                  const std::optional<std::string>& dtype, py::handle storage) {
  const StorePtr store = store_of(storage);
  const std::string path = text_of(name);
  const auto index_path = index_name.is_none() ? std::nullopt : std::optional(text_of(index_name));
  const WithoutGil released;
  return tokens::describe(path, index_path,
                          dtype ? std::optional(dtype_named(*dtype)) : std::nullopt, store);
}

}  // namespace

void bind_containers(py::module_& module) {
  py::classh<SampleParser, RecordParser>(module, "SampleParser")
      .def(py::init(&make_sample_parser))
      .def("format", &SampleParser::format);
  module.def("sample_array", webdataset::sample_array);

  py::class_<tokens::TokenFile>(module, "TokenFile").def(py::init(&describe_tokens));
  module.def("token_windows", tokens::windows);
  module.def("token_sequences", tokens::sequences);
}

}  // namespace feedline::bindings
