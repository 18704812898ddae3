// URLs, served by `feedline._io.remote`.
#pragma once

#include "bindings/gil.h"
#include "feedline/io/file.h"

namespace feedline::bindings {

// The store for a `feedline._io.storage.Storage`, or null for None. It needs the GIL.
StorePtr store_of(py::handle storage);

// Makes the core open its remote files through Python.
void bind_remote(py::module_& module);

}  // namespace feedline::bindings
