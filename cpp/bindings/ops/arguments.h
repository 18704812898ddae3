// What Python gives for the arguments of the ops' factories, so that those are bound as they are.
#pragma once

#include <pybind11/stl.h>

#include "bindings/convert.h"
#include "feedline/ops/images/color_ops.h"
#include "feedline/ops/images/combinators.h"
#include "feedline/ops/images/normalize.h"

namespace feedline::bindings {

// Lets a Python tuple stand for a plain struct whose members have these types.
template <class Struct, class... Members>
struct FromTuple {
  using Caster = py::detail::make_caster<std::tuple<Members...>>;
  PYBIND11_TYPE_CASTER(Struct, Caster::name);

  bool load(py::handle source, bool convert) {
    Caster tuple;
    if (!tuple.load(source, convert)) return false;
    value = std::apply([](auto... members) { return Struct{std::move(members)...}; },
                       static_cast<std::tuple<Members...>>(std::move(tuple)));
    return true;
  }
};

// Lets a `Given` stand for the `Type` that `kMake` makes of it.
template <class Type, class Given, Type (*kMake)(Given)>
struct MadeFrom {
  using Caster = py::detail::make_caster<Given>;
  PYBIND11_TYPE_CASTER(Type, Caster::name);

  bool load(py::handle source, bool convert) {
    Caster given;
    if (!given.load(source, convert)) return false;
    value = kMake(py::detail::cast_op<Given>(given));
    return true;
  }
};

inline Array array_from_python(const py::object& object) {
  return from_python(object, Form::kArrays).as_array();
}

}  // namespace feedline::bindings

namespace pybind11::detail {

using feedline::bindings::FromTuple;
using feedline::bindings::MadeFrom;

template <>
struct type_caster<feedline::DType>
    : MadeFrom<feedline::DType, std::string_view, feedline::dtype_named> {};
template <>
struct type_caster<feedline::Shape>
    : MadeFrom<feedline::Shape, const std::vector<int64_t>&, feedline::bindings::shape_of> {};
template <>
struct type_caster<feedline::Array>
    : MadeFrom<feedline::Array, const object&, feedline::bindings::array_from_python> {};
template <>
struct type_caster<feedline::Size> : FromTuple<feedline::Size, int64_t, int64_t> {};
template <>
struct type_caster<feedline::Interval> : FromTuple<feedline::Interval, double, double> {};
template <>
struct type_caster<feedline::Normalize::Channel>
    : FromTuple<feedline::Normalize::Channel, double, double> {};
template <>
struct type_caster<feedline::ColorRange>
    : FromTuple<feedline::ColorRange, feedline::ColorChange::Kind, feedline::Interval> {};
template <>
struct type_caster<feedline::View>
    : FromTuple<feedline::View, std::string, feedline::OpPtr, std::optional<int64_t>> {};

}  // namespace pybind11::detail
