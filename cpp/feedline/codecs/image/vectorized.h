// Compiles a plain loop once for each width of vectors, and picks among them at run time.
#pragma once

#include "feedline/base/cpu.h"

namespace feedline {
namespace detail {

template <class Loop>
[[gnu::flatten]] auto run_portable(Loop loop) {
  return loop();
}

#ifdef FEEDLINE_X86
template <class Loop>
[[gnu::flatten]] FEEDLINE_AVX2 auto run_avx2(Loop loop) {
  return loop();
}

template <class Loop>
[[gnu::flatten]] FEEDLINE_AVX512 auto run_avx512(Loop loop) {
  return loop();
}
#endif

}  // namespace detail

// Calls `loop()`. Every copy gives the same bytes, since the compiler may neither reorder nor fuse
// float arithmetic. Capture by value: a store of bytes could change what a reference refers to, and
// that stops the compiler from vectorising.
template <class Loop>
auto vectorized(Loop loop) {
#ifdef FEEDLINE_X86
  if (cpu_level() == CpuLevel::kWide) return detail::run_avx512(loop);
  if (cpu_level() == CpuLevel::kVector) return detail::run_avx2(loop);
#endif
  return detail::run_portable(loop);
}

}  // namespace feedline
