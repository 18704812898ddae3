#include "feedline/io/crc32c.h"

#include <algorithm>
#include <array>
#include <climits>

#include "feedline/base/cpu.h"
#include "feedline/memory/bytes.h"

#if defined(FEEDLINE_ISAL)
#include <isa-l/crc.h>
#endif
#if defined(FEEDLINE_X86)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_acle.h>
#endif

namespace feedline {
namespace {

// Multiplies by x^bits modulo the polynomial, in the bit-reflected form that the CRC uses.
constexpr uint32_t shifted(uint32_t value, size_t bits) {
  for (; bits > 0; --bits) value = (value >> 1) ^ ((value & 1) != 0 ? 0x82f63b78 : 0);
  return value;
}

// kTables[k][b] is the CRC of the byte b followed by k zeros.
constexpr auto kTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables = {};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) table[byte] = crc = shifted(crc, 8);
  }
  return tables;
}();

uint32_t extend_portable(uint32_t crc, const char* data, size_t size) {
  for (; size >= 8; data += 8, size -= 8) {
    const uint64_t word = load<uint64_t>(data) ^ crc;
    crc = 0;
    for (size_t k = 0; k < 8; ++k) crc ^= kTables[7 - k][(word >> (8 * k)) & 0xff];
  }
  for (; size > 0; ++data, --size) crc = (crc >> 8) ^ kTables[0][(crc ^ *data) & 0xff];
  return crc;
}

#if defined(FEEDLINE_X86)

constexpr size_t kLongestLane = 256;  // in words

// kSkip[n] is x^(64 n - 33): a carry-less product with it, then one CRC step, skips n words.
constexpr auto kSkip = [] {
  std::array<uint32_t, 2 * kLongestLane + 1> skip = {0, shifted(0x80000000, 31)};
  for (size_t n = 2; n < skip.size(); ++n) skip[n] = shifted(skip[n - 1], 64);
  return skip;
}();

FEEDLINE_AVX2 uint64_t skip_words(uint64_t crc, size_t words) {
  return _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi32_si128(static_cast<int>(crc)),
                                                _mm_cvtsi32_si128(kSkip[words]), 0));
}

// The instruction takes three cycles but can start in every one, so three lanes run side by side.
FEEDLINE_AVX2 uint32_t extend_native(uint32_t start, const char* data, size_t size) {
  uint64_t crc = start;
  while (size >= 3 * 32) {
    const size_t words = std::min(size / 24, kLongestLane);
    const size_t lane = words * 8;
    uint64_t second = 0;
    uint64_t third = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < lane; at += 8) {
      crc = _mm_crc32_u64(crc, load<uint64_t>(data + at));
      second = _mm_crc32_u64(second, load<uint64_t>(data + lane + at));
      third = _mm_crc32_u64(third, load<uint64_t>(data + 2 * lane + at));
    }
    crc = _mm_crc32_u64(0, skip_words(crc, 2 * words) ^ skip_words(second, words)) ^ third;
    data += 3 * lane;
    size -= 3 * lane;
  }
  for (; size >= 8; data += 8, size -= 8) crc = _mm_crc32_u64(crc, load<uint64_t>(data));
  if ((size & 4) != 0) crc = _mm_crc32_u32(crc, load<uint32_t>(data));
  if ((size & 2) != 0) crc = _mm_crc32_u16(crc, load<uint16_t>(data + (size & 4)));
  if ((size & 1) != 0) crc = _mm_crc32_u8(crc, data[size - 1]);
  return crc;
}

#elif defined(__aarch64__)

__attribute__((target("+crc"))) uint32_t extend_native(uint32_t crc, const char* data,
                                                       size_t size) {
  for (; size >= 8; data += 8, size -= 8) crc = __crc32cd(crc, load<uint64_t>(data));
  for (; size > 0; ++data, --size) crc = __crc32cb(crc, *data);
  return crc;
}

#else

constexpr auto extend_native = extend_portable;

#endif

}  // namespace

uint32_t crc32c(std::string_view bytes, uint32_t before) {
  const CpuLevel level = cpu_level();
#if defined(FEEDLINE_ISAL)
  // With 512-bit carry-less products, ISA-L is up to twice as fast from this size on.
  constexpr size_t kLeastForWideProducts = 2 << 10;
  if (level == CpuLevel::kWide && bytes.size() >= kLeastForWideProducts &&
      bytes.size() <= INT_MAX) {
    auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
    return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~before);
  }
#endif
  const auto extend = level == CpuLevel::kPortable ? extend_portable : extend_native;
  return ~extend(~before, bytes.data(), bytes.size());
}

}  // namespace feedline
