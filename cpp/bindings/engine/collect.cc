// The row set that `collect` makes, and its pickled form.
#include "bindings/convert.h"
#include "bindings/engine/engine.h"
#include "bindings/python/program.h"
#include "feedline/formats/row_collector.h"
#include "feedline/value/rows.h"
#include "feedline/value/stack.h"

namespace feedline::bindings {
namespace {

constexpr size_t kMostRowsInABatch = 1024;

RowSetPtr collect(PythonFeed& feed) {
  const WaitingForElement waiting;
  const WithoutGil released;
  RowCollector rows;
  while (std::optional<Value> element = feed.get()) {
    Interrupt::check();
    rows.add(std::move(*element));
  }
  return rows.finish();
}

// Pairs of a count and a batch of that many rows. Unlike a row, a batch shows Python what is of
// variable length. A row that does not stack stands alone, with a count of 0.
py::list batches_of_rows(const RowSet& rows) {
  py::list batches;
  for (uint64_t next = 0; next < rows.size();) {
    std::vector<Value> alike = {rows.row(next++)};
    if (!stack_is_reversible(alike)) {
      batches.append(py::make_tuple(0, Converter({}).as_given(std::move(alike.front()))));
      continue;
    }
    for (; next < rows.size() && alike.size() < kMostRowsInABatch; ++next) {
      std::array pair = {alike.front(), rows.row(next)};
      if (!stack_is_reversible(pair)) break;
      alike.push_back(std::move(pair.back()));
    }
    batches.append(py::make_tuple(alike.size(), to_python(stack(alike))));
  }
  return batches;
}

RowSetPtr rows_of_batches(const py::list& batches) {
  RowCollector rows;
  for (const py::handle pair : batches) {
    const auto [count, batch] = pair.cast<std::pair<int64_t, py::object>>();
    const Value columns = from_python(batch, Form::kAsGiven);
    if (count == 0) rows.add(columns);
    for (int64_t i = 0; i < count; ++i) rows.add(row_of(columns, i));
  }
  return rows.finish();
}

}  // namespace

void bind_collect(py::module_& module) {
  module.def("collect", collect);
  module.def("batches_of_rows", batches_of_rows);
  module.def("rows_of_batches", rows_of_batches);
}

}  // namespace feedline::bindings
