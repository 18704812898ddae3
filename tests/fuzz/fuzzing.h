// What the fuzz targets share. Each defines `check`, which must survive any bytes.
#pragma once

#include <cstdlib>
#include <string_view>

#include "feedline/base/error.h"

namespace feedline {

void check(std::string_view bytes);

inline void require(bool condition) {
  if (!condition) std::abort();
}

// Whether `work` ran without an `Error`.
template <class Work>
bool succeeds(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace feedline

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one file
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  feedline::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
