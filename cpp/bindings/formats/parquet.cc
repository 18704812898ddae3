// What the core finds out about a Parquet file, ahead of the library that decodes it.
#include <pybind11/stl.h>

#include "bindings/formats/formats.h"
#include "feedline/formats/parquet/costs.h"
#include "feedline/formats/parquet/footer.h"
#include "feedline/io/crc32c.h"

namespace feedline::bindings {

void bind_parquet(py::module_& module) {
  using Release = py::call_guard<WithoutGil>;
  py::class_<ParquetOutline>(module, "ParquetOutline")
      .def(py::init([](std::string_view footer) {
        const WithoutGil released;
        return outline_of_footer(footer);
      }))
      .def_readonly("list_begin", &ParquetOutline::list_begin)
      .def_readonly("list_end", &ParquetOutline::list_end)
      // Four int64 for each.
      .def_property_readonly("row_groups",
                             [](const ParquetOutline& outline) {
                               const std::span groups = outline.row_groups;
                               return py::bytes(reinterpret_cast<const char*>(groups.data()),
                                                groups.size_bytes());
                             })
      .def_static("checksum", [](std::string_view bytes) { return masked_crc32c(bytes); });
  py::class_<RowGroupCosts>(module, "RowGroupCosts")
      .def_readonly("usual_row", &RowGroupCosts::usual_row)
      .def_readonly("repeated_strings", &RowGroupCosts::repeated_strings)
      .def_readonly("guessed_pages", &RowGroupCosts::guessed_pages)
      .def_readonly("measured_pages", &RowGroupCosts::measured_pages);
  module.def(
      "costs_of_row_group",
      [](File& file, std::string_view row_group, const std::vector<size_t>& columns) {
        return costs_of_row_group(file, row_group, columns);
      },
      Release());
}

}  // namespace feedline::bindings
