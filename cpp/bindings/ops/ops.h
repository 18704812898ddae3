// The bindings of the families of ops, each in the file of its name.
#pragma once

#include "bindings/gil.h"

namespace feedline::bindings {

// What a family's `list_` function takes.
inline auto offer_to(py::module_& module) {
  return [&module](const char* name, auto factory) { module.def(name, factory); };
}

void bind_arrays(py::module_& module);
void bind_features(py::module_& module);
void bind_images(py::module_& module);
void bind_sounds(py::module_& module);
void bind_videos(py::module_& module);
// It makes steps, so it comes after the engine.
void bind_fields(py::module_& module);

inline void bind_ops(py::module_& module) {
  bind_arrays(module);
  bind_features(module);
  bind_images(module);
  bind_sounds(module);
  bind_videos(module);
}

}  // namespace feedline::bindings
