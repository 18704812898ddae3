// The row sets that `from_rows`, `split` and `collect` make.
#include "feedline/value/rows.h"

#include <pybind11/stl.h>

#include "bindings/calling.h"
#include "bindings/convert.h"
#include "bindings/engine/engine.h"
#include "feedline/base/permutation.h"
#include "feedline/base/weighted_choice.h"
#include "feedline/engine/feed.h"
#include "feedline/formats/row_set.h"
#include "feedline/value/stack.h"

namespace feedline::bindings {
namespace {

// A user's data set. The Python row set holds the functions.
class PythonRows final : public RowSet {
 public:
  // `get_many` may be None.
  PythonRows(py::handle get, py::handle get_many, uint64_t size) : get_(get), size_(size) {
    if (!get_many.is_none()) get_many_.emplace(get_many);
  }

  uint64_t size() const override { return size_; }
  uint64_t approx_row_bytes() const override { return 0; }

  Value row(uint64_t number) const override {
    return with_python([&] { return from_python(get_(number)); });
  }

  bool reads_many() const override { return get_many_.has_value(); }

  std::vector<Value> rows(std::span<const uint64_t> numbers) const override {
    if (!get_many_) return RowSet::rows(numbers);
    return with_python([&] {
      Converter converter;
      std::vector<Value> values;
      for (const py::handle one : (*get_many_)(std::vector(numbers.begin(), numbers.end()))) {
        values.push_back(converter.from_python(one));
      }
      if (values.size() != numbers.size()) reject("__getitems__ gave another number of rows");
      return values;
    });
  }

 private:
  WeakFunction get_;
  std::optional<WeakFunction> get_many_;
  uint64_t size_;
};

// Stands in for a data set that worker processes read: each row is its own number.
class NumberedRows final : public RowSet {
 public:
  explicit NumberedRows(uint64_t size) : size_(size) {}

  uint64_t size() const override { return size_; }
  uint64_t approx_row_bytes() const override { return 0; }

  Value row(uint64_t number) const override {
    const Array scalar(DType::kUint64, {});
    *scalar.data<uint64_t>() = number;
    return scalar;
  }

 private:
  uint64_t size_;
};

RowSetPtr collect(Feed& feed) {
  const WithoutGil released;
  std::vector<Value> elements;
  while (std::optional<Value> element = feed.get()) {
    Interrupt::check();
    elements.push_back(std::move(*element));
  }
  return listed_rows(std::move(elements));
}

// A row travels as a batch of one, which keeps the knowledge of what is of variable length.
py::list batches_of_one(const RowSet& rows) {
  py::list batches;
  for (uint64_t i = 0; i < rows.size(); ++i) {
    const Value row = rows.row(i);
    batches.append(to_python(stack({&row, 1})));
  }
  return batches;
}

RowSetPtr rows_of_batches(const py::list& batches) {
  std::vector<Value> rows;
  for (const py::handle batch : batches) {
    const Value columns = from_python(batch);
    rows.push_back(row_of(columns, 0));
  }
  return listed_rows(std::move(rows));
}

py::object permutation(uint64_t size, uint64_t seed) {
  Array order(DType::kInt64, {static_cast<int64_t>(size)});
  {
    const WithoutGil released;
    const Permutation permuted(size, Random(derive_seed(seed, 0)));
    for (uint64_t i = 0; i < size; ++i) order.data<uint64_t>()[i] = permuted(i);
  }
  return to_python(std::move(order));
}

}  // namespace

void bind_rows(py::module_& module) {
  module.def("python_rows", [](py::handle get, py::handle get_many, uint64_t size) -> RowSetPtr {
    return std::make_shared<PythonRows>(get, get_many, size);
  });
  module.def("numbered_rows",
             [](uint64_t size) -> RowSetPtr { return std::make_shared<NumberedRows>(size); });
  module.def("collect", collect);
  module.def("batches_of_one", batches_of_one);
  module.def("rows_of_batches", rows_of_batches);
  module.def("permutation", permutation);
  py::classh<WeightedChoice>(module, "WeightedChoice")
      .def(py::init([](const py::array_t<double, py::array::c_style>& weights) {
        return WeightedChoice({weights.data(), static_cast<size_t>(weights.size())});
      }));
}

}  // namespace feedline::bindings
