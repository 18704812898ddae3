#include "feedline/ops/array_ops.h"

#include <cmath>
#include <limits>

namespace feedline {
namespace {

template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    return convert<To>(value.to_float());
  } else if constexpr (std::is_same_v<To, Half>) {
    return Half::from(static_cast<double>(value));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return std::isnan(value) ? 0 : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

void cast_into(const Array& from, const Array& to) {
  visit_numeric(from.dtype(), [&]<class From>(std::type_identity<From>) {
    visit_numeric(to.dtype(), [&]<class To>(std::type_identity<To>) {
      const std::span<From> items = from.items<From>();
      std::transform(items.begin(), items.end(), to.data<To>(), convert<To, From>);
    });
  });
}

// Long doubles hold every value of every dtype on x86 and on 64-bit Arm under Linux.
template <class T>
long double widened(T value) {
  return convert<long double>(value);
}

bool keeps_values(const Array& from, const Array& to) {
  return visit_numeric(from.dtype(), [&]<class From>(std::type_identity<From>) {
    return visit_numeric(to.dtype(), [&]<class To>(std::type_identity<To>) {
      return std::ranges::equal(from.items<From>(), to.items<To>(), [](From before, To after) {
        if constexpr (std::is_integral_v<To>) return widened(before) == widened(after);
        return std::isinf(convert<double>(before)) == std::isinf(convert<double>(after));
      });
    });
  });
}

Array with_rows(const Value& input) {
  Array array = input.as_array();
  if (array.rank() == 0) reject("expected rows along a first axis, got ", input);
  return array;
}

class Cast final : public Op {
 public:
  explicit Cast(DType dtype) : dtype_(dtype) {}

  Value apply(const Value& input, OpCall& call) const override {
    if (const auto* ragged = input.get<Ragged>()) {
      OpCall inner;
      return Ragged(apply(ragged->values(), inner), ragged->row_splits);
    }
    const Array array = input.as_array();
    if (array.dtype() == dtype_) return input;
    Array result = call.allocate_result(dtype_, array.shape());
    cast_into(array, result);
    result.set_varlen(array.varlen());
    return result;
  }

  bool works_on_batches() const override { return true; }
  Array apply_to_batch(const Array& batch) const override { return cast(batch, dtype_); }

 private:
  DType dtype_;
};

class Reshape final : public Op {
 public:
  explicit Reshape(const Shape& shape) : shape_(shape) {}

  Value apply(const Value& input, OpCall& /*call*/) const override {
    const Array array = input.as_array();
    Array result = array.reshaped(shape_.resolved(array.size()));
    result.set_varlen(array.varlen() && shape_.rank() > 0 && shape_[0] == -1);
    return result;
  }

  bool works_on_batches() const override { return true; }
  Array apply_to_batch(const Array& batch) const override {
    const Shape& shape = batch.shape();
    return batch.reshaped(shape.first(1) + shape_.resolved(shape.without_first().count()));
  }

 private:
  Shape shape_;
};

class PadOrTrim final : public Op {
 public:
  PadOrTrim(int64_t length, Array fill) : length_(length), fill_(std::move(fill)) {}

  Value apply(const Value& input, OpCall& call) const override {
    const Array array = with_rows(input);
    if (array.shape()[0] >= length_) return array.rows(0, length_);
    const DType dtype = array.dtype();
    const Array fill = fill_for(dtype);
    Array result = call.allocate_result(dtype, Shape{length_} + array.shape().without_first());
    copy_items(dtype, array.data(), result.data(), array.size());
    const auto missing = static_cast<int64_t>(result.size() - array.size());
    copy_strided(dtype, {missing}, {0}, fill.data(), result.data() + array.nbytes());
    return result;
  }

 private:
  Array fill_for(DType dtype) const {
    const bool is_zero = fill_.dtype() == DType::kInt64 && *fill_.data<int64_t>() == 0;
    if (is_zero) return Array::zeros(dtype, {});
    try {
      return exact_cast(fill_, dtype);
    } catch (const Error& error) {
      reject("cannot pad with that value: ", error.reason);
    }
  }

  int64_t length_;
  Array fill_;
};

class Window final : public Op {
 public:
  Window(int64_t before, int64_t after) : before_(before), after_(after) {}

  Value apply(const Value& input, OpCall& call) const override {
    if (input.children() != nullptr) {
      Value result = input;
      OpCall inner;
      for (size_t i = 0; Value & child : *result.children()) {
        child = under_key(input.child_name(i++), [&] { return apply(child, inner); });
      }
      return result;
    }
    const Array array = with_rows(input);
    const int64_t steps = array.shape()[0];
    const Shape row = array.shape().without_first();
    Array result = call.allocate_result(array.dtype(), Shape{steps, before_ + 1 + after_} + row);
    const size_t count = row.count();
    const size_t row_bytes = count * item_size(array.dtype());
    char* to = result.data();
    for (int64_t step = 0; step < steps; ++step) {
      for (int64_t at = step - before_; at <= step + after_; ++at, to += row_bytes) {
        const int64_t from = std::clamp<int64_t>(at, 0, steps - 1);
        copy_items(array.dtype(), array.data() + from * row_bytes, to, count);
      }
    }
    result.set_varlen(array.varlen());
    return result;
  }

 private:
  int64_t before_;
  int64_t after_;
};

}  // namespace

Array cast(const Array& array, DType dtype) {
  if (array.dtype() == dtype) return array;
  Array result(dtype, array.shape());
  cast_into(array, result);
  return result;
}

Array exact_cast(const Array& array, DType dtype) {
  if (array.dtype() == dtype) return array;
  if (array.size() == 0) return {dtype, array.shape()};
  if (array.dtype() == DType::kString || dtype == DType::kString) {
    reject("expected ", dtype, " values, got ", array.dtype());
  }
  Array result = cast(array, dtype);
  if (!keeps_values(array, result)) reject("a ", array.dtype(), " value does not fit ", dtype);
  return result;
}

Value Transpose::apply(const Value& input, OpCall& call) const {
  const Array array = input.as_array();
  if (array.rank() < axes_.rank()) reject("cannot transpose ", input, " by the axes ", axes_);
  const size_t kept = array.rank() - axes_.rank();
  const Shape old_strides = contiguous_strides(array.dtype(), array.shape());
  Shape shape = array.shape().first(kept);
  Shape strides = old_strides.first(kept);
  for (const int64_t axis : axes_) {
    shape.push_back(array.shape()[kept + axis]);
    strides.push_back(old_strides[kept + axis]);
  }
  Array result = call.allocate_result(array.dtype(), shape);
  copy_strided(array.dtype(), shape, strides, array.data(), result.data());
  result.set_varlen(array.varlen());
  return result;
}

OpPtr make_cast(DType dtype) { return std::make_shared<Cast>(dtype); }

OpPtr make_reshape(const Shape& shape) { return std::make_shared<Reshape>(shape); }

OpPtr make_pad_or_trim(int64_t length, Array fill) {
  return std::make_shared<PadOrTrim>(length, std::move(fill));
}

OpPtr make_window(int64_t before, int64_t after) { return std::make_shared<Window>(before, after); }

}  // namespace feedline
