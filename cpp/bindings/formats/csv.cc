// Reading and parsing CSV.
#include "feedline/formats/csv.h"

#include <pybind11/stl.h>

#include "bindings/calling.h"
#include "bindings/convert.h"
#include "bindings/formats/formats.h"
#include "bindings/ops/arguments.h"
#include "bindings/remote.h"
#include "feedline/codecs/csv/cells.h"
#include "feedline/codecs/csv/parser.h"

namespace feedline::bindings {
namespace {

// `make()` gives a function from bytes to those of UTF-8.
std::function<Decoder()> decoders_of(py::object make) {
  if (make.is_none()) return {};
  return [make = share(std::move(make))]() -> Decoder {
    return [decode = with_python([&] { return share(call(make.get())); })](std::string_view piece) {
      return with_python([&] {
        try {
          return text_of(call(decode.get(), py::bytes(piece)));
        } catch (const Error& raised) {
          throw unwrapped(raised);
        }
      });
    };
  };
}

// The first rows, up to about `most_bytes`: each with its line from 0, and its cells or None. An
// error that comes after the first row is left for the stream to find.
py::list first_rows(const CsvDialect& dialect, py::handle name, py::handle storage,
                    size_t most_bytes) {
  const StorePtr store = store_of(storage);
  const std::string path = text_of(name);
  std::vector<Record> records;
  {
    const WithoutGil released;
    const FormatPtr format = csv_format(dialect, std::nullopt, /*keeps_empty_rows=*/false);
    const auto cursor = format->open(open_file(path, store), {.path = path});
    try {
      for (Record record;
           (records.size() < 3 || records.back().end < most_bytes) && cursor->next(record);)
        records.push_back(std::move(record));
    } catch (const Error& error) {
      if (records.empty() || !error.is_fault_of_data()) throw;
    }
  }
  py::list rows;
  for (const Record& record : records) {
    py::object cells = py::none();
    try {
      py::list texts;
      for (const std::string& cell : csv::cells_of(record.bytes.view(), dialect.delimiter))
        texts.append(to_str(cell));
      cells = texts;
    } catch (Error& error) {
      error.locate({.path = path, .record = record.position.record});
      if (error.code == Code::kResourceExhausted) throw;
    }
    rows.append(py::make_tuple(record.position.record, cells));
  }
  return rows;
}

}  // namespace

void bind_csv(py::module_& module) {
  py::class_<CsvDialect>(module, "CsvDialect")
      .def(py::init([](char delimiter, uint64_t skipped_lines, py::object make_decoder) {
        return CsvDialect{delimiter, skipped_lines, decoders_of(std::move(make_decoder))};
      }))
      .def("first_rows", first_rows);
  py::class_<CsvHeader>(module, "CsvHeader")
      .def(py::init<std::vector<std::string>, std::vector<bool>, std::string>());
  module.def("csv_format", csv_format);
  py::class_<csv::Column>(module, "CsvColumn")
      .def(py::init(
          [](std::string name, size_t place, DType dtype, py::handle fallback, bool is_inferred) {
            csv::Column column = {std::move(name), place, dtype, {}, is_inferred};
            if (!fallback.is_none()) column.fallback = from_python(fallback).as_array();
            return column;
          }));
  module.def("csv_parser",
             [](char delimiter, char decimal, size_t width, std::vector<csv::Column> columns) {
               return csv::make_parser({delimiter, decimal, width, std::move(columns)});
             });
}

}  // namespace feedline::bindings
