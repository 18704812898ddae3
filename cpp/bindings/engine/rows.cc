// The row sets that `from_rows` and `split` make.
#include "feedline/value/rows.h"

#include <pybind11/stl.h>

#include "bindings/calling.h"
#include "bindings/convert.h"
#include "bindings/engine/engine.h"
#include "feedline/base/permutation.h"
#include "feedline/base/weighted_choice.h"
#include "feedline/formats/row_set.h"
#include "feedline/value/objects.h"

namespace feedline::bindings {
namespace {

// A user's data set. The Python row set holds the functions.
class PythonRows final : public RowSet {
 public:
  // `get_many` may be None.
  PythonRows(py::handle get, py::handle get_many, uint64_t size, Form form)
      : get_(get), size_(size), conversion_{form, /*is_early=*/true} {
    if (!get_many.is_none()) get_many_.emplace(get_many);
  }

  uint64_t size() const override { return size_; }
  uint64_t approx_row_bytes() const override { return 0; }

  Value row(uint64_t number) const override {
    return with_python([&] { return Converter(conversion_).from_python(get_(number)); });
  }

  bool reads_many() const override { return get_many_.has_value(); }

  std::vector<Value> rows(std::span<const uint64_t> numbers) const override {
    if (!get_many_) return RowSet::rows(numbers);
    return with_python([&] {
      Converter converter(conversion_);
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
  Conversion conversion_;
};

// An array that Python reads a part at a time.
class LazyRows final : public RowSet {
 public:
  // `read(numbers)` gives those rows: stacked if it `stacks`, and otherwise in a tuple.
  LazyRows(py::handle read, uint64_t size, uint64_t row_bytes, bool stacks)
      : read_(read), size_(size), row_bytes_(row_bytes), stacks_(stacks) {}

  uint64_t size() const override { return size_; }
  uint64_t approx_row_bytes() const override { return row_bytes_; }
  Value row(uint64_t number) const override { return std::move(rows({&number, 1}).front()); }

  // Large rows are read one by one, where each is counted against the memory limit.
  bool reads_many() const override { return row_bytes_ < kLargeRow; }

  std::vector<Value> rows(std::span<const uint64_t> numbers) const override {
    Value all = read(numbers);
    if (!stacks_) return std::move(*all.children());
    std::vector<Value> values(numbers.size());
    for (int64_t i = 0; Value & value : values) value = row_of(all, i++);
    return values;
  }

  std::optional<Value> gather(std::span<const uint64_t> numbers) const override {
    return stacks_ ? std::optional(read(numbers)) : std::nullopt;
  }

 private:
  static constexpr uint64_t kLargeRow = 256 << 10;

  Value read(std::span<const uint64_t> numbers) const {
    return with_python([&] {
      const py::array_t<int64_t> wanted(std::ssize(numbers),
                                        reinterpret_cast<const int64_t*>(numbers.data()));
      Value all = from_python(read_(wanted), Form::kArrays);
      forget_literals(all);
      return all;
    });
  }

  WeakFunction read_;
  uint64_t size_;
  uint64_t row_bytes_;
  bool stacks_;
};

// Stands in for a data set that a step reads: each row is its own number.
class NumberedRows final : public RowSet {
 public:
  explicit NumberedRows(uint64_t size) : size_(size) {}

  uint64_t size() const override { return size_; }
  uint64_t approx_row_bytes() const override { return 0; }

  Value row(uint64_t number) const override {
    Array scalar(DType::kInt64, {});
    *scalar.data<uint64_t>() = number;
    scalar.set_literal(true);
    return scalar;
  }

 private:
  uint64_t size_;
};

// The items from `begin` to `end` of a random order of the numbers below `size`.
py::object permutation(uint64_t size, uint64_t seed, uint64_t begin, uint64_t end) {
  if (begin > end || end > size) throw py::index_error();
  Array order(DType::kInt64, {static_cast<int64_t>(end - begin)});
  {
    const WithoutGil released;
    const Permutation permuted(size, Random(derive_seed(seed, 0)));
    for (uint64_t i = begin; i < end; ++i) order.data<uint64_t>()[i - begin] = permuted(i);
  }
  return to_python(std::move(order));
}

}  // namespace

void bind_rows(py::module_& module) {
  module.def("python_rows",
             [](py::handle get, py::handle get_many, uint64_t size, Form form) -> RowSetPtr {
               return std::make_shared<PythonRows>(get, get_many, size, form);
             });
  module.def("lazy_rows",
             [](py::handle read, uint64_t size, uint64_t row_bytes, bool stacks) -> RowSetPtr {
               return std::make_shared<LazyRows>(read, size, row_bytes, stacks);
             });
  module.def("numbered_rows",
             [](uint64_t size) -> RowSetPtr { return std::make_shared<NumberedRows>(size); });
  module.def("with_early_blocks", with_early_blocks);
  module.def("permutation", permutation);
  py::classh<WeightedChoice>(module, "WeightedChoice")
      .def(py::init([](const py::array_t<double, py::array::c_style>& weights) {
        return WeightedChoice({weights.data(), static_cast<size_t>(weights.size())});
      }));
}

}  // namespace feedline::bindings
