// URLs, served by `feedline._io.remote`.
#pragma once

namespace feedline::bindings {

// Makes the core open its remote files through Python.
void bind_remote();

}  // namespace feedline::bindings
