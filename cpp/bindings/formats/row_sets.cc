// Rows that are read by their number.
#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "bindings/formats/formats.h"
#include "bindings/remote.h"
#include "feedline/formats/row_set.h"
#include "feedline/formats/tar/sample_reader.h"
#include "feedline/formats/tfrecord/record_array.h"

namespace feedline::bindings {
namespace {

RowSetPtr rows_of(const py::object& rows) {
  if (py::isinstance<py::array>(rows)) {
    const auto array = py::reinterpret_borrow<py::array>(rows);
    if (const std::optional<DType> dtype = dtype_of(array.dtype())) {
      return borrowed_rows(*dtype, shape_of(array), strides_of(array),
                           static_cast<const char*>(array.data()), share(rows));
    }
  }
  return value_rows(from_python(rows, Form::kArrays));
}

py::object read_row(const RowSet& rows, uint64_t number) {
  if (number >= rows.size()) throw py::index_error();
  std::optional<WithoutGil> released(std::in_place);
  Value row = rows.row(number);
  released.reset();
  return to_python(std::move(row));
}

template <const Framing& kFraming>
std::shared_ptr<ExtentIndex> index_of(py::handle name, py::handle cache_name, py::handle storage) {
  const StorePtr store = store_of(storage);
  const std::string path = text_of(name);
  const std::string cache_path = text_of(cache_name);
  const WithoutGil released;
  return std::make_shared<ExtentIndex>(index_file(kFraming, path, cache_path, store));
}

void bind_indexed_files(py::module_& module) {
  const py::classh<ExtentIndex> index(module, "ExtentIndex");
  module.def("index_tfrecords", index_of<kTFRecordFraming>);
  module.def("index_tar", index_of<tar::kSampleFraming>);
  module.def("record_array", record_array);
}

}  // namespace

void bind_row_sets(py::module_& module) {
  py::classh<RowSet>(module, "RowSet").def("__len__", &RowSet::size).def("read", read_row);
  module.def("rows_of", rows_of);
  module.def("sample_checksum", sample_checksum);
  module.def("file_rows", [](const py::list& names, uint64_t approx_file_bytes) {
    std::vector<std::string> paths;
    for (const py::handle name : names) paths.push_back(text_of(name));
    return file_rows(std::move(paths), approx_file_bytes);
  });
  module.def("literal_rows", literal_rows);
  module.def("strided_rows", strided_rows);
  module.def(
      "chosen_rows", [](RowSetPtr rows, const py::array_t<int64_t, py::array::c_style>& numbers) {
        return chosen_rows(std::move(rows), {numbers.data(), static_cast<size_t>(numbers.size())},
                           share(numbers));
      });
  module.def("zipped_rows", [](py::handle skeleton, std::vector<RowSetPtr> columns) {
    return zipped_rows(from_python(skeleton), std::move(columns));
  });
  bind_indexed_files(module);
}

}  // namespace feedline::bindings
