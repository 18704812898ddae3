// pybind11 takes None for any pointer, but only a signature that says so gives a true stub.
#pragma once

#include <pybind11/stl.h>

#include <optional>

namespace feedline::bindings {

// An argument that is a `Pointer`, which is null for None.
template <class Pointer>
struct OrNone : std::optional<Pointer> {
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator Pointer() const { return this->value_or(nullptr); }
};

}  // namespace feedline::bindings

template <class Pointer>
struct pybind11::detail::type_caster<feedline::bindings::OrNone<Pointer>>
    : optional_caster<feedline::bindings::OrNone<Pointer>> {};
