// pybind11 takes None for any pointer, but only a signature that says so gives a true stub.
#pragma once

#include <pybind11/stl.h>

#include <optional>

namespace feedline::bindings {

// An argument that is a `Pointer`, which is null for None.
template <class Pointer>
struct OrNone : std::optional<Pointer> {
  operator Pointer() const {
    return this->value_or(nullptr);
  }  // NOLINT(google-explicit-constructor)
};

}  // namespace feedline::bindings

template <class Pointer>
struct pybind11::detail::type_caster<feedline::bindings::OrNone<Pointer>>
    : optional_caster<feedline::bindings::OrNone<Pointer>> {};
