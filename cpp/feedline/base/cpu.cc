#include "feedline/base/cpu.h"

#include <algorithm>
#include <atomic>

#if defined(__aarch64__) && defined(__linux__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace feedline {
namespace {

CpuLevel detect() noexcept {
#if defined(FEEDLINE_X86)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("pclmul")) {
    return CpuLevel::kPortable;
  }
  const bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
                    __builtin_cpu_supports("vpclmulqdq");
  return wide ? CpuLevel::kWide : CpuLevel::kVector;
#elif defined(__aarch64__) && defined(__linux__)
  return (getauxval(AT_HWCAP) & HWCAP_CRC32) != 0 ? CpuLevel::kVector : CpuLevel::kPortable;
#else
  return CpuLevel::kPortable;
#endif
}

std::atomic<CpuLevel> level = detect();

}  // namespace

CpuLevel cpu_level() { return level.load(std::memory_order_relaxed); }

void limit_cpu_level(CpuLevel most) { level = std::min(most, detect()); }

}  // namespace feedline
