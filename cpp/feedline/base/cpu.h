// Which vector code may run. Every kernel has a portable twin that gives the same bytes.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#define FEEDLINE_X86 1
#define FEEDLINE_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul,f16c")))
#define FEEDLINE_AVX512                                                               \
  __attribute__((                                                                     \
      target("avx2,bmi,bmi2,popcnt,pclmul,f16c,avx512f,avx512bw,avx512vl,avx512vbmi," \
             "avx512vbmi2,vpclmulqdq")))
#endif

namespace feedline {

enum class CpuLevel : uint8_t {
  kPortable,
  kVector,  // x86: all that FEEDLINE_AVX2 names; Arm: the CRC instructions
  kWide,    // x86: all that FEEDLINE_AVX512 names
};

// The best level that this CPU has, or less after `limit_cpu_level`. Cheap enough for every call.
CpuLevel cpu_level();

// Caps the level for the whole process, so that tests and benchmarks reach every path.
void limit_cpu_level(CpuLevel most);

}  // namespace feedline
